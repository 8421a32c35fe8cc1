package simsuite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
	"github.com/greenroom/greenroom/simtest"
)

const variants = 4

type need int

const (
	needsNothing need = iota
	needsWorld
	needsPlayer
)

type move struct {
	name  string
	needs need
	make  func(c *client, ctx context.Context, variant int) error
}

var moves = []move{
	{"move: take", needsPlayer, func(c *client, ctx context.Context, v int) error { return c.ask(ctx, c.player, Take{Coins: 3}, v) }},
	{"move: give", needsPlayer, func(c *client, ctx context.Context, v int) error {
		return c.ask(ctx, c.player, Give{To: users[(slices.Index(users, c.user)+1+v/2)%3]}, v)
	}},
	{"move: hold", needsPlayer, func(c *client, ctx context.Context, v int) error { return c.ask(ctx, c.player, Hold{}, v) }},
	{"move: buy", needsPlayer, func(c *client, ctx context.Context, v int) error { return c.ask(ctx, c.player, Buy{}, v) }},
	{"move: stamp", needsPlayer, (*client).stamp},
	{"move: hop", needsNothing, (*client).hop},
	{"move: hop", needsNothing, (*client).hop},
	{"move: be refused", needsPlayer, (*client).beRefused},
	{"move: cheat", needsPlayer, (*client).cheat},
	{"move: erase a stranger", needsNothing, func(c *client, ctx context.Context, _ int) error {
		return saveload.Erase(ctx, c.server.Runtime().Saves(), "stranger")
	}},
	{"move: leave or drop", needsPlayer, (*client).depart},
	{"move: post", needsWorld, func(c *client, ctx context.Context, v int) error {
		return c.ask(ctx, c.world, Post{To: c.elsewhere(), Refused: v >= 2}, v)
	}},
	{"move: post to nowhere", needsWorld, func(c *client, ctx context.Context, v int) error {
		return c.ask(ctx, c.world, Post{To: "nowhere"}, v)
	}},
	{"move: set a timer", needsWorld, func(c *client, ctx context.Context, v int) error { return c.ask(ctx, c.world, Lock{}, v) }},
	{"move: kick", needsWorld, func(c *client, ctx context.Context, v int) error { return c.ask(ctx, c.world, Kick{users[v%3]}, v) }},
	{"move: switch", needsWorld, func(c *client, ctx context.Context, v int) error {
		return c.world.Switch(ctx, [variants]string{"B_Fair", "B_Town", "B_Fair", ""}[v])
	}},
	{"move: toggle a feature", needsWorld, func(c *client, ctx context.Context, v int) error {
		return c.world.SetFeature(ctx, "Market", v%2 == 0)
	}},
	{"move: checkpoint", needsWorld, func(c *client, ctx context.Context, _ int) error { _, err := c.world.Save(ctx); return err }},
	{"move: close", needsWorld, func(c *client, ctx context.Context, _ int) error {
		w := c.world
		c.world, c.player = nil, nil
		return w.Close(ctx)
	}},
	{"move: run the clock", needsWorld, (*client).runClock},
	{"move: watch", needsWorld, (*client).watch},
	{"move: stop the server", needsNothing, func(c *client, ctx context.Context, _ int) error {
		c.world, c.player = nil, nil
		return c.server.Stop(ctx)
	}},
	{"move: roll back", needsWorld, (*client).rollBack},
	{"move: fork or reload", needsNothing, (*client).forkOrReload},
	{"move: bot", needsWorld, func(c *client, ctx context.Context, v int) error {
		bot, err := c.world.Join(ctx, "bot", runtime.AsBot())
		if err != nil || v%2 == 0 {
			return err
		}
		return bot.Leave(ctx)
	}},
	{"move: feed", needsWorld, (*client).feed},
	{"move: copy", needsWorld, (*client).copy},
	{"move: save slots", needsNothing, (*client).saveSlots},
	{"move: save again and again", needsNothing, (*client).saveAgainAndAgain},
	{"move: change a slot", needsNothing, (*client).changeSlot},
}

func (c *client) elsewhere() string { return worlds[1-slices.Index(worlds, c.place)] }

// ask also holds every error to the promise that it says whether the command ran.
func (c *client) ask(ctx context.Context, from runtime.Sender, command any, variant int, options ...runtime.AskOption) error {
	if variant%2 == 1 {
		options = append(options, runtime.Durable())
	}
	_, err := runtime.Ask[int](ctx, from, command, options...)
	if err != nil && !errors.Is(err, errNo) && !errors.Is(err, runtime.ErrOverloaded) {
		require.NotEqual(c, errors.Is(err, runtime.ErrNotRun), errors.Is(err, runtime.ErrOutcomeUnknown), "%v", err)
	}
	return err
}

// stamp sends a keyed, durable command until it is answered, perhaps with a twin on its way.
func (c *client) stamp(ctx context.Context, variant int) (err error) {
	id := fmt.Sprint(c.user, variant%2) // so few that they come again, in later lives of the world too
	if variant >= 2 {
		runtime.AskAsync[int](c.player, Stamp{id}, runtime.IdempotencyKey(id))
	}
	if err = c.ask(ctx, c.player, Stamp{id}, 1, runtime.IdempotencyKey(id)); err != nil {
		if err = c.join(ctx); err == nil {
			err = c.ask(ctx, c.player, Stamp{id}, 1, runtime.IdempotencyKey(id))
		}
	}
	if err == nil {
		stamps := row(simtest.StoredWorld[Vault](c.Sim, c.place).Stamps, id)
		require.True(c, stamps == 1 || c.rolledBack.Load(), "a durable reply")
		c.mu.Lock()
		defer c.mu.Unlock()
		c.promised = append(c.promised, [2]string{c.place, id})
	}
	return err
}

// hop joins the other world, or the same one on the other server, with no goodbye, and trades there at once.
func (c *client) hop(ctx context.Context, variant int) error {
	if variant == 3 {
		c.server = c.servers[len(c.servers)-1-slices.Index(c.servers, c.server)]
	} else {
		c.place = c.elsewhere()
	}
	c.player = nil
	if err := c.join(ctx); err != nil {
		return err
	}
	return c.ask(ctx, c.player, Take{Coins: 1}, 0)
}

// beRefused joins the other world with a pawn that does not exist, which must never move the player.
func (c *client) beRefused(ctx context.Context, _ int) error {
	other, err := c.server.Runtime().OpenAsync(ctx, c.elsewhere(), "")
	if err != nil {
		return err
	}
	if _, err := other.Join(ctx, c.user, runtime.WithPawn("Ghost")); !errors.Is(err, saveload.ErrInvalid) {
		return cmp.Or(err, errors.New("an earlier join has seated the player there"))
	}
	return c.ask(ctx, c.player, Take{Coins: 1}, 0)
}

// cheat repeats a command that panics, until it is barred.
func (c *client) cheat(ctx context.Context, _ int) (err error) {
	for range 3 {
		if err = c.ask(ctx, c.player, Cheat{}, 0); errors.Is(err, runtime.ErrBarred) {
			return nil
		}
	}
	return err
}

func (c *client) depart(ctx context.Context, variant int) error {
	p := c.player
	c.player = nil
	if variant%2 == 0 {
		return p.Leave(ctx)
	}
	return p.Drop(ctx)
}

func (c *client) runClock(ctx context.Context, variant int) error {
	if err := c.world.Pause(ctx); err != nil {
		return err
	}
	_, err := c.world.Step(ctx, variant)
	return errors.Join(err, c.world.Unpause(ctx))
}

func (c *client) watch(ctx context.Context, variant int) error {
	if variant == 3 {
		_, err := c.world.Contents(ctx)
		return err
	}
	_, events, err := runtime.SubscribeFrom[int](ctx, c.world, Count{})
	if err != nil {
		return err
	}
	defer events.Close()
	soon, cancel := c.WithTimeout(ctx, c.unit/2)
	defer cancel()
	if _, err = events.Next(soon); soon.Err() != nil {
		return nil
	}
	return err
}

// rollBack is never forced, so coins must be conserved whether or not it is allowed.
func (c *client) rollBack(ctx context.Context, _ int) error {
	w, rt := c.world, c.server.Runtime()
	c.world, c.player = nil, nil
	if err := w.Close(ctx); err != nil {
		return err
	}
	kept, err := rt.Revisions(ctx, c.place)
	if err == nil {
		c.rolledBack.Store(true)
		_, err = rt.Rollback(ctx, c.place, kept[len(kept)-1].Revision, runtime.RollbackOptions{})
	}
	return err
}

// feed makes several checkpoints in a row, which is what leads to a new base. Half of the time it waits for each command.
func (c *client) feed(ctx context.Context, variant int) error {
	feed, name := runtime.NewFeed[Shelve](c.world), fmt.Sprint(c.user, c.made)
	for number := 1; number <= 3+variant; number++ {
		err := feed.Send(ctx, Shelve{Feed: name, Number: number, Refused: variant == 2 && number == 3})
		if err == nil && variant%2 == 1 {
			err = feed.Flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := feed.Flush(ctx); err != nil {
		return err
	}
	stored := row(simtest.StoredWorld[Vault](c.Sim, c.place).Fed, name)
	require.True(c, stored == 3+variant || c.rolledBack.Load(), "a feed was flushed, and the store holds %d of its commands", stored)
	return c.readOldest(ctx)
}

// readOldest checks that a new base has taken nothing from the oldest checkpoint that is kept.
func (c *client) readOldest(ctx context.Context) error {
	rt := c.server.Runtime()
	kept, err := rt.Revisions(ctx, c.place)
	if err == nil {
		_, err = rt.StoredContents(ctx, c.place, kept[len(kept)-1].Revision)
	}
	require.NotErrorIs(c, err, saveload.ErrCorrupt)
	return err
}

// copy takes coins in a copy, which must reach neither the original nor a real profile.
func (c *client) copy(ctx context.Context, variant int) error {
	whatIf, err := c.world.Copy(ctx)
	if err != nil {
		return err
	}
	p, err := whatIf.Join(ctx, c.user)
	if err == nil {
		err = c.ask(ctx, p, Take{Coins: 7}, variant)
	}
	return errors.Join(err, whatIf.Close(ctx))
}

// forkOrReload takes coins in a fork, which must reach no real profile.
func (c *client) forkOrReload(ctx context.Context, variant int) error {
	rt, name := c.server.Runtime(), fmt.Sprint("fork ", c.user, c.made)
	if variant == 3 {
		return rt.Reload(ctx, content)
	}
	if err := rt.Fork(ctx, c.place, name, runtime.ForkOptions{}); err != nil {
		return err
	}
	visitor := &client{town: c.town, user: c.user, server: c.server, place: name}
	if err := visitor.join(ctx); err != nil {
		return err
	}
	return errors.Join(c.ask(ctx, visitor.player, Take{Coins: 7}, 0), visitor.world.Close(ctx))
}

var (
	notes = saveload.Schema[string]{Name: "note", Version: 1}
	// encodedNotes saves the same notes from bytes, which the runtime copies into a buffer that it reuses.
	encodedNotes = saveload.Schema[[]byte]{Name: "note", Version: 1}
	slots        = [2]saveload.Slot{{User: "guild", Name: "a"}, {User: "guild", Name: "b"}}
)

func (c *client) note(part int) string { return fmt.Sprint(c.user, c.made, "-", part) }

// longNote is an encoded note that stays, when compressed, above the size from which buffers are reused.
func (c *client) longNote(part int) []byte {
	letters, noise := make([]byte, 800), rand.NewPCG(1, 2)
	for i := range letters {
		letters[i] = 'a' + byte(noise.Uint64()%26)
	}
	encoded, err := codec.Marshal(new(c.note(part) + string(letters)))
	if err != nil {
		panic(err)
	}
	return encoded
}

// saveSlots starts three saves and a load at once. The built-in checks judge their answers.
func (c *client) saveSlots(ctx context.Context, variant int) (err error) {
	saves := c.server.Runtime().Saves()
	var ops []*saveload.Op[uint64]
	for i := range 3 {
		if c.made%2 == 0 {
			ops = append(ops, notes.SaveAsync(saves, slots[0], c.note(i), saveload.Policy(variant)))
		} else {
			ops = append(ops, encodedNotes.SaveAsync(saves, slots[0], c.longNote(i), saveload.Policy(variant)))
		}
	}
	_, _, err = notes.Load(ctx, saves, slots[0])
	for _, op := range ops {
		_, _ = op.Wait(ctx)
	}
	return err
}

// saveAgainAndAgain writes a slot more often than its head remembers, so that another server's write in doubt cannot be settled.
func (c *client) saveAgainAndAgain(ctx context.Context, variant int) (err error) {
	for i := 0; i < 5+variant && err == nil; i++ {
		_, err = notes.Save(ctx, c.server.Runtime().Saves(), slots[0], c.note(i), saveload.Queue)
	}
	return err
}

func (c *client) changeSlot(ctx context.Context, variant int) error {
	saves := c.server.Runtime().Saves()
	switch variant {
	case 0:
		_, info, err := notes.Load(ctx, saves, slots[0])
		if err == nil || errors.Is(err, saveload.ErrNotFound) {
			_, err = notes.Save(ctx, saves, slots[0], c.note(0), saveload.IfRevision(info.Revision), saveload.Queue)
		}
		return err
	case 1:
		_, err := saveload.Commit(ctx, saves, notes.Change(slots[1], c.note(0)), notes.Change(slots[0], c.note(1)))
		return err
	case 2:
		if c.made%2 == 0 {
			return saveload.Delete(ctx, saves, slots[0])
		}
		return saveload.Erase(ctx, saves, slots[0].User)
	}
	claim, err := saveload.ClaimSlot(ctx, saves, slots[1], c.user, nil)
	if err != nil {
		return err
	}
	c.Sleep(c.unit)
	_, err = notes.Save(ctx, saves, slots[1], c.note(0), claim, saveload.Queue)
	return errors.Join(err, claim.Release(ctx))
}
