package experience_test

import (
	"fmt"
	"log"
	"os"
	"testing/fstest"
	"time"

	"github.com/greenroom/greenroom/experience"
)

func Example() {
	content, err := experience.Load(os.DirFS("testdata/colony"), nil)
	if err != nil {
		log.Fatal(err)
	}
	url, err := experience.ParseURL("/Game/Maps/L_Valley?Bots=2")
	if err != nil {
		log.Fatal(err)
	}
	choice, err := content.Choose(experience.Sources{URL: url})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := content.Plan(choice.Experience)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(choice.Experience, "from the", choice.Source)
	for _, feature := range plan.Features {
		fmt.Println("activate", feature.Name)
	}
	// Output:
	// B_Mining from the map
	// activate Tools
	// activate MiningCore
	// activate Chat
}

func ExampleCheck() {
	files := fstest.MapFS{
		"MiningCore.uplugin": {Data: []byte("{}")},
		"mining.yaml":        {Data: []byte("kind: Experience\ngameFeatures: [MinigCore]")},
	}
	for _, problem := range experience.Check(files, nil).Problems {
		fmt.Println(problem)
	}
	// Output: mining.yaml:2: unknown game feature "MinigCore"; did you mean "MiningCore"?
}

func ExampleSettings_Decode() {
	files := fstest.MapFS{"Raid.yaml": {Data: []byte("{kind: GameFeature, actions: [{type: Spawn, every: 90s}]}")}}
	content, err := experience.Load(files, nil)
	if err != nil {
		log.Fatal(err)
	}
	spawn := struct {
		Count int
		Every time.Duration
	}{Count: 1}
	raid, _ := content.Feature("Raid")
	if err := raid.Actions[0].Settings.Decode(&spawn); err != nil {
		log.Fatal(err)
	}
	fmt.Println(spawn.Count, "every", spawn.Every)
	// Output: 1 every 1m30s
}
