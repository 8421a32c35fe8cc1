kind: GameFeature
name: MiningCore
assets: [ores.csv]
actions:
  - {type: AddComponents, world: [{name: Mine, config: {depth: 3}}], player: [Purse]}
---
{kind: PawnData, name: Miner, abilities: [Dig], inputConfig: {IA_Dig: Dig}}
---
{kind: InputMappingContext, name: IMC_Default, mappings: [{key: E, action: IA_Dig}]}
