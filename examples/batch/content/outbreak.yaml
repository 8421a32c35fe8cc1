kind: Experience
name: B_Outbreak
default: true
actions:
  - type: AddComponents
    world:
      - name: Outbreak
        config: {towns: [Ash, Birch, Cedar, Elm], people: 500, infection: 0.16, recovery: 0.1}
