package driver

import "slices"

// GameCall shows a test one call into game code: a command's handler, or a component's hook.
type GameCall struct {
	World *World
	User  string // of the player that the call is for, if any
	// Component and Hook name a hook. For OnReturn, Type and Command are set instead of Component.
	Component, Hook string
	Type            *CommandType
	Command         any
	// Request is set if a caller outside the world waits for the command, and InLetter if it came from another world.
	Request  *Request
	InLetter bool
}

// ReadsOnly reports whether the call has promised to change nothing.
func (c GameCall) ReadsOnly() bool { return c.Hook == "Admit" || c.Hook == "" && c.Type.ReadOnly }

// String names the call as it would stand in a sentence.
func (c GameCall) String() string {
	switch {
	case c.Type == nil:
		return c.Component + "." + c.Hook
	case c.Hook != "":
		return c.Hook + " of " + c.Type.Name
	case c.Type.ReadOnly:
		return "the query " + c.Type.Name
	}
	return "the handler of " + c.Type.Name
}

// Interceptor stands around calls into game code. It must call run once.
type Interceptor func(call GameCall, run func() (reply any, err error))

// Intercepted returns a copy of the registry, in whose observed worlds around sees the calls that read only, or with all every call.
func (r *Registry) Intercepted(around Interceptor, all bool) *Registry {
	copied := *r
	copied.components, copied.commands = slices.Clone(r.components), slices.Clone(r.commands)
	for i := range copied.components {
		around.wrapAdmit(&copied.components[i])
		if all {
			around.wrapHooks(&copied.components[i])
		}
	}
	for i := range copied.commands {
		if t := &copied.commands[i]; all || t.ReadOnly {
			around.wrapCommand(t)
		}
	}
	return &copied
}

func (around Interceptor) call(call GameCall, o Owner, run func() (any, error)) (reply any, err error) {
	if o.World.host.Observe == nil {
		return run()
	}
	call.World = o.World
	if o.Player != nil {
		call.User = o.Player.User()
	}
	around(call, func() (any, error) {
		reply, err = run()
		return reply, err
	})
	return reply, err
}

func (around Interceptor) wrapCommand(t *CommandType) {
	handler := t.Run
	t.Run = func(component any, o Owner, command any) (any, error) {
		call := GameCall{Type: t, Command: command, InLetter: o.World.inStoredCommand}
		if request := o.World.request; request != nil && !request.immediate {
			call.Request = request
		}
		return around.call(call, o, func() (any, error) { return handler(component, o, command) })
	}
	if t.Returned == nil {
		return
	}
	takeBack := t.Returned.Run
	t.Returned = new(*t.Returned)
	t.Returned.Run = func(component any, w *World, command any, cause error) {
		around.plain(GameCall{Hook: "OnReturn", Type: t, Command: command}, w.owner(), func() { takeBack(component, w, command, cause) })
	}
}

// plain is call for game code that returns nothing.
func (around Interceptor) plain(call GameCall, o Owner, run func()) {
	_, _ = around.call(call, o, func() (any, error) { run(); return nil, nil })
}

func (around Interceptor) wrapAdmit(t *ComponentType) {
	if admit := t.Hooks.Admit; admit != nil {
		t.Hooks.Admit = func(component any, p *Player) error {
			_, err := around.call(GameCall{Component: t.Name, Hook: "Admit"}, p.owner(), func() (any, error) { return nil, admit(component, p) })
			return err
		}
	}
}

func (around Interceptor) wrapHooks(t *ComponentType) {
	named := func(hook string) GameCall { return GameCall{Component: t.Name, Hook: hook} }
	ofOwner := func(name string, hook *func(any, Owner)) {
		if run := *hook; run != nil {
			*hook = func(component any, o Owner) { around.plain(named(name), o, func() { run(component, o) }) }
		}
	}
	ofPlayer := func(name string, hook *func(any, *Player)) {
		if run := *hook; run != nil {
			*hook = func(component any, p *Player) { around.plain(named(name), p.owner(), func() { run(component, p) }) }
		}
	}
	ofUser := func(name string, hook *func(any, *World, string)) {
		if run := *hook; run != nil {
			*hook = func(component any, w *World, user string) {
				call := named(name)
				call.User = user
				around.plain(call, w.owner(), func() { run(component, w, user) })
			}
		}
	}
	ofOwner("Init", &t.Hooks.Init)
	ofOwner("Tick", &t.Hooks.Tick)
	ofOwner("Stop", &t.Hooks.Stop)
	ofPlayer("Joined", &t.Hooks.Joined)
	ofPlayer("Leaving", &t.Hooks.Leaving)
	ofUser("Left", &t.Hooks.Left)
	ofUser("Forget", &t.Hooks.Forget)
	if start := t.Hooks.Start; start != nil {
		t.Hooks.Start = func(component any, o Owner) error {
			_, err := around.call(named("Start"), o, func() (any, error) { return nil, start(component, o) })
			return err
		}
	}
	if advance := t.Hooks.Advance; advance != nil {
		t.Hooks.Advance = func(component any, p *Player, to InitState) (entered bool) {
			around.plain(named("Advance"), p.owner(), func() { entered = advance(component, p, to) })
			return entered
		}
	}
}
