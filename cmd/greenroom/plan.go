package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/text/terminal"
)

type planResult struct {
	Experience string            `json:"experience"`
	Source     experience.Source `json:"source"`
	URL        string            `json:"url"`
	MaxPlayers int               `json:"maxPlayers"`
	PawnData   string            `json:"pawnData"`
	Features   []string          `json:"features"`
	Registered []string          `json:"registered"`
	Assets     []plannedAsset    `json:"assets"`
	Actions    []plannedAction   `json:"actions"`
	Version    string            `json:"version"`
}

type plannedAsset struct {
	Path   string            `json:"path"`
	Bundle experience.Bundle `json:"bundle"`
}

type plannedAction struct {
	Type string `json:"type"`
	From string `json:"from"`
}

func newPlanCommand() *cobra.Command {
	var asJSON bool
	var sources experience.Sources
	cmd := &cobra.Command{
		Use:   "plan DIR URL",
		Short: "Show what a travel URL would load",
		Long: `Plan chooses an experience from the content under DIR as a new world would, and shows its source, its
pawn data, and its features, assets and actions in order.`,
		Example: "  greenroom plan content L_Valley\n  greenroom plan content 'L_Valley?Experience=B_Mining' --json",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			sources.URL, err = experience.ParseURL(args[1])
			if err != nil {
				return err
			}
			content, err := experience.Load(os.DirFS(args[0]), nil)
			if broken, ok := errors.AsType[*experience.Error](err); ok {
				printProblems(cmd.ErrOrStderr(), args[0], broken.Problems)
				return errReported
			} else if err != nil {
				return err
			}
			printProblems(cmd.ErrOrStderr(), args[0], content.Warnings())
			result, err := planFor(content, sources)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
			}
			return result.print(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "write the plan as one JSON object")
	flags.StringVar(&sources.CommandLine, "experience", "", "experience `ID` on the host's command line; the URL's wins over it")
	flags.StringVar(&sources.Matchmaking, "matchmaking", "", "experience `ID` assigned by matchmaking")
	flags.StringVar(&sources.Developer, "developer", "", "experience `ID` of the developer override")
	flags.StringVar(&sources.Playlist, "playlist", "", "`NAME` of the host's playlist")
	return cmd
}

func planFor(content *experience.Content, sources experience.Sources) (planResult, error) {
	choice, err := content.Choose(sources)
	if err != nil {
		return planResult{}, err
	}
	plan, err := content.Plan(choice.Experience)
	if err != nil {
		return planResult{}, err
	}
	result := planResult{
		Experience: choice.Experience, Source: choice.Source, URL: choice.URL.String(), MaxPlayers: choice.MaxPlayers,
		Features: []string{}, Registered: []string{}, Assets: []plannedAsset{}, Actions: []plannedAction{},
		Version: content.Version(),
	}
	if plan.PawnData != nil {
		result.PawnData = plan.PawnData.Name
	}
	for _, feature := range plan.Registered {
		result.Registered = append(result.Registered, feature.Name)
	}
	result.addAssets(plan.Assets)
	for _, feature := range plan.Features {
		result.Features = append(result.Features, feature.Name)
		result.addAssets(feature.Assets)
		result.addActions(feature.Actions)
	}
	result.addActions(plan.Actions)
	return result, nil
}

func (r *planResult) addAssets(assets []experience.Asset) {
	for _, asset := range assets {
		r.Assets = append(r.Assets, plannedAsset{asset.Path, asset.Bundle})
	}
}

func (r *planResult) addActions(actions []experience.Action) {
	for _, action := range actions {
		r.Actions = append(r.Actions, plannedAction{action.Type, action.From})
	}
}

func (r *planResult) print(out io.Writer) error {
	var text strings.Builder
	rows := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&text, "%-12s%s\n", label, terminal.Lines(value))
			}
		}
	}
	rows("experience", r.Experience)
	rows("source", string(r.Source))
	rows("url", r.URL)
	if r.MaxPlayers > 0 {
		rows("max players", strconv.Itoa(r.MaxPlayers))
	}
	rows("pawn data", r.PawnData)
	rows("registered", r.Registered...)
	rows("feature", r.Features...)
	for _, asset := range r.Assets {
		rows("asset", fmt.Sprintf("%s (%s)", asset.Path, asset.Bundle))
	}
	for _, action := range r.Actions {
		rows("action", action.Type+" from "+action.From)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
