package experience

import "strconv"

// FeatureState is how far a game feature has come. A later state includes the earlier ones.
type FeatureState int

// The states of a game feature, in order.
const (
	// Installed is known to exist, and nothing more.
	Installed FeatureState = iota
	// Registered has run the Registering phase of its actions.
	Registered
	// Loaded has its assets, and has run the Loading phase.
	Loaded
	// Active has run the Activating phase in a world.
	Active
)

func featureStateNames() []string { return []string{"Installed", "Registered", "Loaded", "Active"} }

// String returns the state's name as content spells it.
func (s FeatureState) String() string {
	if s < Installed || s > Active {
		return "FeatureState(" + strconv.Itoa(int(s)) + ")"
	}
	return featureStateNames()[s]
}

// Feature is a game feature: a .uplugin descriptor, a GameFeature definition, or both.
type Feature struct {
	Name string
	// InitialState is the state at start-up. An Active feature is active in every world.
	InitialState FeatureState
	// Dependencies are the direct ones, each once, the descriptor's first.
	Dependencies []Dependency
	Actions      []Action
	Assets       []Asset
}

// Dependency is a feature that another one needs.
type Dependency struct {
	Feature *Feature
	// Activate says that it must be active first. Otherwise it need only be Registered.
	Activate bool
}

// Bundle says which kind of process needs an asset.
type Bundle string

// The bundles of assets.
const (
	// BundleEquipped is loaded everywhere. It is the default.
	BundleEquipped Bundle = "Equipped"
	// BundleServer is loaded unless the process is a pure client.
	BundleServer Bundle = "Server"
	// BundleClient is loaded unless the process is a dedicated server.
	BundleClient Bundle = "Client"
)

// assetsDir is the folder of a content tree that holds the assets.
const assetsDir = "assets"

// Asset is a file that existed when the content was loaded.
type Asset struct {
	// Path is relative to assets/, slash-separated, and spelt as the file is.
	Path string
	// File is the name to open in the content tree.
	File   string
	Bundle Bundle
}

// Action is one entry of an actions list.
type Action struct {
	// Type is spelt as the stock action or the [Vocabulary] spells it, or else as written.
	Type string
	// From names the experience, action set or feature that lists the action.
	From string
	File string
	Line int
	// Settings holds every key but "type".
	Settings Settings
	// Stock holds the checked settings of a stock action, and is nil for any other.
	Stock StockAction
}

// StockAction is an [AddComponents], an [AddInputMapping], an [AddInputBinding] or an [AddAbilities], by value.
type StockAction interface{ stockAction() }

// AddComponents adds components to the world, to every player and to every pawn.
type AddComponents struct{ World, Player, Pawn []Component }

// AddInputMapping makes input mapping contexts live.
type AddInputMapping struct{ Contexts []ContextEntry }

// AddInputBinding binds input actions to commands.
type AddInputBinding struct{ Bindings []Binding }

// AddAbilities grants commands to every pawn.
type AddAbilities struct{ Commands []string }

func (AddComponents) stockAction()   {}
func (AddInputMapping) stockAction() {}
func (AddInputBinding) stockAction() {}
func (AddAbilities) stockAction()    {}

// Component names a Go type, with the settings for its constructor.
type Component struct {
	Name   string
	Config Settings
}

// ContextEntry is one context of an [AddInputMapping].
type ContextEntry struct {
	Context *InputContext
	// Priority orders the live contexts, the highest first.
	Priority int
	// RegisterWithSettings says that players may remap the context's keys.
	RegisterWithSettings bool
}

// Binding turns an input action into a command.
type Binding struct {
	// Action has one spelling throughout the content, so it can be compared with ==.
	Action  string
	Command string
}

// InputContext is an InputMappingContext definition.
type InputContext struct {
	Name     string
	Mappings []Mapping
}

// Mapping turns a key into an input action.
type Mapping struct {
	// Name identifies the mapping in a player's remaps. It defaults to Action.
	Name string
	// Key is as written. Compare it without regard to letter case.
	Key string
	// Action has one spelling throughout the content, so it can be compared with ==.
	Action string
	// Consume hides the key from contexts of lower priority.
	Consume bool
}

// PawnData describes a pawn.
type PawnData struct {
	Name       string
	Components []Component
	// Abilities are the commands that the pawn is granted.
	Abilities []string
	// InputConfig is in the order written.
	InputConfig []Binding
}

// Vocabulary holds the names that a game's Go code has registered, so that content can be checked against them.
// Each name maps to a function that checks its settings, usually through [Settings.Decode]; nil accepts any.
// Names ignore letter case, and come back in the content spelt as they are here.
type Vocabulary struct {
	// Actions need not list the stock actions.
	Actions          map[string]func(Settings) error
	WorldComponents  map[string]func(Settings) error
	PlayerComponents map[string]func(Settings) error
	PawnComponents   map[string]func(Settings) error
	Commands         []string
}
