kind: Experience
name: B_Market
default: true
defaultPawnData: Trader
actions:
  - {type: AddComponents, world: [Market], player: [Purse]}
---
{kind: PawnData, name: Trader, abilities: [Trade]}
