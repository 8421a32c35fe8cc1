kind: Experience
name: B_Mining
formerly: [B_Quarry]
gameFeatures: [MiningCore]
defaultPawnData: Miner
actionSets: [LAS_Standard]
assets:
  - ores.csv
  - {path: ui/hud.txt, bundle: Client}
actions:
  - type: AddComponents
    world:
      - name: Mine
        config: {depth: 3, refill: 5s}
    player: [Purse]
  - {type: AddInputMapping, context: IMC_Default, priority: 2}
---
kind: ActionSet
name: LAS_Standard
gameFeatures: [Chat, MiningCore]
assets: [ores.csv]
actions:
  - {type: AddAbilities, abilities: [Wave]}
  - {type: AddInputBinding, bindings: {IA_Wave: Wave}}
  - {type: Announce, text: Welcome}
---
{kind: GameFeature, name: MiningCore, dependsOn: [Tools]}
---
{kind: GameFeature, name: Chat}
---
kind: GameFeature
name: Tools
assets: [{path: tools.json, bundle: Server}]
actions: [{type: AddComponents, pawn: [Drill]}]
---
{kind: PawnData, name: Miner, components: [Lamp], abilities: [Dig], inputConfig: {IA_Dig: Dig}}
---
kind: InputMappingContext
name: IMC_Default
mappings:
  - {key: E, action: IA_Dig}
  - {key: Q, action: IA_Wave, consume: false, name: Greet}
