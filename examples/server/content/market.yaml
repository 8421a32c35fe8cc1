kind: Experience
name: B_Market
default: true
defaultPawnData: Trader
actions:
  - {type: AddComponents, world: [Market], player: [Bag]}
---
{kind: PawnData, name: Trader, abilities: [Sell, Buy, Withdraw]}
