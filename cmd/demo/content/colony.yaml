kind: GameFeature
name: Colony
assets: [valley.txt]
actions:
  - {type: AddComponents, world: [Valley], player: [Satchel]}
  - {type: AddInputMapping, context: IMC_Colony}
---
kind: PawnData
name: Prospector
components: [Walker]
abilities: [WalkNorth, WalkSouth, WalkWest, WalkEast, Swing, Smelt, Ride]
inputConfig:
  IA_North: WalkNorth
  IA_South: WalkSouth
  IA_West: WalkWest
  IA_East: WalkEast
  IA_Dig: Swing
  IA_Smelt: Smelt
  IA_Ride: Ride
---
kind: InputMappingContext
name: IMC_Colony
mappings:
  - {key: W, action: IA_North}
  - {key: S, action: IA_South}
  - {key: A, action: IA_West}
  - {key: D, action: IA_East}
  - {key: F, action: IA_Smelt}
  - {key: T, action: IA_Ride}
  - {key: Up, action: IA_North, name: ArrowNorth}
  - {key: Down, action: IA_South, name: ArrowSouth}
  - {key: Left, action: IA_West, name: ArrowWest}
  - {key: Right, action: IA_East, name: ArrowEast}
