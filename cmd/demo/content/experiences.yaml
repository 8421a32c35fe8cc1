kind: Experience
name: B_Mining
default: true
gameFeatures: [MiningCore, Colony]
defaultPawnData: Prospector
actionSets: [LAS_Standard]
---
kind: Experience
name: B_Festival
gameFeatures: [MiningCore, Colony]
defaultPawnData: Prospector
actionSets: [LAS_Standard]
actions:
  - {type: AddComponents, world: [{name: Festival, config: {giftEvery: 200ms}}]}
---
kind: ActionSet
name: LAS_Standard
actions:
  - {type: AddInputMapping, context: IMC_Default}
---
{kind: Map, name: L_Valley, defaultExperience: B_Mining}
