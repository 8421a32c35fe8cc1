package experience

import (
	"cmp"
	"strings"

	"github.com/greenroom/greenroom/internal/content/document"
)

const defaultMaxPlayers = 16

func (l *loader) readActionSet(set *definition, _ *entry, body *keys) {
	set.features = referAll(l, body.get("gameFeatures"), "game feature", &l.content.features)
	set.assets = l.assets(body.get("assets"))
	set.actions = l.actions(body.get("actions"), set.name)
}

func (l *loader) readExperience(experience *definition, e *entry, body *keys) {
	c := l.content
	l.readActionSet(experience, e, body)
	experience.sets = referAll(l, body.get("actionSets"), "action set", &c.actionSets)
	experience.pawn, _ = refer(l, optional(body.get("defaultPawnData")), "pawn data", &c.pawns)
	if l.isDefault(e, body) {
		c.defaultExperience = experience
	}
	for _, item := range items(body.get("formerly")) {
		name, ok := l.name(respell(item, experienceName), "former name")
		if !ok {
			continue
		}
		c.former.add(name, experience)
		if _, current := c.experiences.get(name); current {
			l.errorf(item.Line, "the former name %q is still the name of an experience", name)
		} else if owner, _ := c.former.get(name); owner != experience {
			l.errorf(item.Line, "the former name %q also belongs to %q", name, owner.name)
		}
	}
}

// isDefault reports whether an entry is the one of its kind that is marked as the default.
func (l *loader) isDefault(e *entry, body *keys) bool {
	if !body.flag("default", false) {
		return false
	}
	if other, taken := l.defaults[e.kind]; taken {
		l.errorf(body.node.Get("default").Line, "only one %v can be the default: both %q and %q (%s:%d) are marked",
			e.kind, e.name, other.name, other.file, other.line)
		return false
	}
	l.defaults[e.kind] = e
	return true
}

func (l *loader) readPawnData(pawn *PawnData, e *entry, body *keys) {
	pawn.Components = l.components(body.get("components"), pawnComponent)
	pawn.Abilities = l.commands(body.get("abilities"))
	pawn.InputConfig = l.bindings(body.get("inputConfig"), `"inputConfig"`)
	if l.isDefault(e, body) {
		l.content.defaultPawn = pawn
	}
}

func (l *loader) readInputContext(context *InputContext, _ *entry, body *keys) {
	list := body.get("mappings")
	l.contextDigests[context] = list.Digest(document.Loose)
	for _, item := range items(list) {
		if !l.mapping(item, `an entry of "mappings"`) {
			continue
		}
		keys := l.keys(item)
		key, _ := l.text(keys.required("key"), "key")
		action, _ := l.name(keys.required("action"), "input action")
		action = l.inputActions.intern(action)
		name, _ := l.name(optional(keys.get("name")), "mapping name")
		context.Mappings = append(context.Mappings,
			Mapping{Name: l.mappingNames.intern(cmp.Or(name, action)), Key: key, Action: action, Consume: keys.flag("consume", true)})
		keys.done()
	}
}

func (l *loader) readMap(level *level, _ *entry, body *keys) {
	level.experience = l.referToExperience(body.get("defaultExperience"))
}

func (l *loader) referToExperience(id *document.Node) *definition {
	found, _ := refer(l, respell(optional(id), experienceName), "experience", &l.content.experiences)
	return found
}

func (l *loader) readPlaylist(list *playlist, e *entry, body *keys) {
	if level, ok := refer(l, respell(optional(body.get("map")), objectName), "map", &l.content.maps); ok {
		list.mapName = level.name
	}
	list.experience = l.referToExperience(body.get("experience"))
	list.maxPlayers = body.number("maxPlayers", defaultMaxPlayers)
	if list.maxPlayers < 1 {
		l.errorf(body.node.Get("maxPlayers").Line, `"maxPlayers" must be at least 1, not %d`, list.maxPlayers)
	}
	if args := body.get("extraArgs"); l.mapping(args, `"extraArgs"`) {
		for _, field := range l.named(args) {
			list.extraArgs = append(list.extraArgs, l.extraArg(field))
		}
	}
	if l.isDefault(e, body) {
		l.content.defaultPlaylist = list
	}
}

func (l *loader) extraArg(field document.Field) Option {
	option := Option{Key: field.Key}
	if !field.Value.IsNull() {
		option.Value, _ = l.text(field.Value, "option's value")
	}
	url, err := ParseURL(URL{options: []Option{option}}.String())
	switch {
	case err != nil || len(url.options) != 1 || url.options[0] != option:
		l.errorf(field.Line, `the option %s cannot be written in a travel URL, where "?", "#" and "=" separate`,
			document.Quote(option.Key+"="+option.Value))
	case strings.EqualFold(option.Key, "Experience"), strings.EqualFold(option.Key, "Playlist"):
		l.errorf(field.Line, `the option %q would have no effect; use the playlist's "experience" key`, option.Key)
	}
	return option
}
