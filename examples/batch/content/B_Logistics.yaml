kind: Experience
name: B_Logistics
default: true
actions:
  - type: AddComponents
    world:
      - name: Network
        config: {round: 2000, closure: 0.05}
