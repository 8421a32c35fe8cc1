# What a player can do anywhere. Parcel, Reward, Arrive and Descend are granted nowhere, so no client can give them.
kind: ActionSet
name: Survivor
actions:
  - {type: AddComponents, player: [Backpack, Position, Friends, Record]}
  - {type: AddAbilities, abilities: [Look, Buy]}
---
# Crafts and gifts need a world that lasts, so a dungeon has neither.
kind: ActionSet
name: Outdoors
actions:
  - {type: AddComponents, world: [Post, Workbench, DungeonGate]}
  - {type: AddAbilities, abilities: [Walk, Gather, Craft, Befriend, Give, Delve]}
---
kind: Experience
name: forest
actionSets: [Survivor, Outdoors]
actions:
  - type: AddComponents
    world:
      - name: Zone
        config: {resource: wood, deposit: 10000, portals: {quarry: {x: 9, y: 0}, shore: {x: 0, y: 9}}}
---
kind: Experience
name: quarry
actionSets: [Survivor, Outdoors]
actions:
  - type: AddComponents
    world:
      - name: Zone
        config: {resource: stone, deposit: 10000, portals: {forest: {x: 0, y: 5}}}
---
kind: Experience
name: shore
actionSets: [Survivor, Outdoors]
actions:
  - type: AddComponents
    world:
      - name: Zone
        config: {resource: fish, deposit: 5, portals: {forest: {x: 5, y: 0}}}
---
kind: Experience
name: dungeon
actionSets: [Survivor]
actions:
  - {type: AddComponents, world: [Dungeon]}
  - {type: AddAbilities, abilities: [Loot, ClimbOut]}
---
kind: Experience
name: leaderboard
actions:
  - {type: AddComponents, world: [Leaderboard]}
