package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/outbox"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// An inbox is cleared of the commands that have run once it holds this much, since that takes a reading of the profile.
const trimEntries, trimBytes = 16, 16 << 10

// postOffice puts commands in players' inboxes, and tells the worlds that those players are in.
//
// A world reads the inbox after it has claimed the profile, and PostOffice looks for a claim after it has written the inbox. So
// at least one of them sees the other.
type postOffice struct {
	*env
	jobs keyedJobs[string, *messages.Post]
}

type posted struct {
	user     string
	verdicts []postVerdict // one for each request
	err      error
}

type postVerdict struct {
	refused []uint64
	err     error
}

func (p *postOffice) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case *messages.Post:
		if limit := p.Runtime.Saves.MaxWaitingRequests; p.jobs.count >= limit {
			m.Refuse(worlderr.NotRun(fmt.Errorf("%w: %d commands wait for inboxes, which is Saves.MaxWaitingRequests", engine.ErrOverloaded, limit)))
		} else if batch, start := p.jobs.add(m.User, m); start {
			p.start(c, batch)
		}
	case posted:
		done, next := p.jobs.ended(m.user)
		if len(next) > 0 {
			p.start(c, next)
		}
		clerk := p.clerk(c, m.user)
		c.Go("tell the world of "+m.user, func() { clerk.answer(done, m) })
	case engine.Stopping:
		p.jobs.abandon()
	}
}

func (p *postOffice) clerk(c *engine.Context, user string) postClerk {
	return postClerk{env: p.env, store: savecall.Worker{Engine: c.Engine, Ref: p.SaveWorker}, user: user}
}

func (p *postOffice) start(c *engine.Context, batch []*messages.Post) {
	clerk := p.clerk(c, batch[0].User)
	reply := engine.Answer(c, func(verdicts []postVerdict, err error) any { return posted{clerk.user, verdicts, err} })
	engine.Job("post to "+clerk.user, reply, func() ([]postVerdict, error) { return clerk.write(batch) })
}

// postClerk is the part of PostOffice that runs in jobs.
type postClerk struct {
	*env
	store savecall.Worker
	user  string
}

func (k postClerk) write(batch []*messages.Post) (verdicts []postVerdict, err error) {
	ctx, cancel := k.store.Engine.WithTimeout(context.Background(), k.Runtime.Saves.ResolveTimeout)
	defer cancel()
	key := driver.InboxKey(k.user)
	err = k.store.Update(ctx, key, func(loaded messages.Loaded, unread error) (*messages.Change, error) {
		inbox, err := driver.DecodeInbox(loaded.Info, loaded.Value)
		if err = cmp.Or(unread, err); err != nil {
			return nil, err
		}
		inbox.Origin = cmp.Or(inbox.Origin, k.store.Engine.Random()|1)
		if err := k.trim(ctx, &inbox, batch); err != nil {
			return nil, err
		}
		verdicts = make([]postVerdict, len(batch))
		for i, m := range batch {
			if m.From != "" {
				verdicts[i].refused = inbox.AddLetters(m.From, m.Letters, &k.Limits)
			} else if !inbox.AddFromHost(m.Command, m.Key, &k.Limits) {
				verdicts[i].err = worlderr.NotRun(driver.InboxFull(k.user))
			}
		}
		payload, err := codec.Marshal(&inbox)
		return &messages.Change{Schema: driver.InboxSchema, Version: driver.InboxVersion, Payload: payload}, err
	})
	if err != nil && !errors.Is(err, engine.ErrOutcomeUnknown) {
		err = worlderr.NotRun(err)
	}
	return verdicts, err
}

// trim drops the commands that the stored profile has run, if the batch might need their room.
func (k postClerk) trim(ctx context.Context, inbox *driver.Inbox, batch []*messages.Post) error {
	entries, size := len(inbox.Entries), inbox.Bytes()
	for _, m := range batch {
		entries, size = entries+max(1, len(m.Letters)), size+int64(len(m.Command.Data))
		for _, letter := range m.Letters {
			size += int64(len(letter.Command.Data))
		}
	}
	if entries <= min(trimEntries, k.Limits.Inbox) && size <= min(trimBytes, k.Limits.PayloadBytes/16) {
		return nil
	}
	profile, err := k.store.ReadProfile(ctx, k.user)
	if err != nil && !errors.Is(err, saveload.ErrNotFound) {
		return err
	}
	inbox.Entries = inbox.After(profile.Books.Inbox)
	return nil
}

// answer first has the user's world run the commands, if there is one. They are durable whatever comes of that.
func (k postClerk) answer(batch []*messages.Post, outcome posted) {
	if outcome.err == nil || errors.Is(outcome.err, engine.ErrOutcomeUnknown) {
		if err := k.tellHolder(); err != nil && !errors.Is(err, engine.ErrStopped) {
			k.store.Engine.Log().Warn("a player's world has not confirmed the commands in their inbox; they run at the next join at the latest", "user", k.user, "error", err)
		}
	}
	for i, m := range batch {
		if outcome.err != nil {
			m.Refuse(outcome.err)
		} else {
			m.Reply.Resolve(outcome.verdicts[i].refused, outcome.verdicts[i].err)
		}
	}
}

func (k postClerk) tellHolder() error {
	e := k.store.Engine
	ctx, cancel := e.WithTimeout(context.Background(), k.Runtime.Saves.ClaimWait)
	defer cancel()
	head, err := k.store.Stat(ctx, driver.ProfileKey(k.user))
	for tries := 1; errors.Is(err, saveload.ErrUnavailable) && e.Sleep(ctx, life.BackOff(tries, firstInboxRetry, time.Second)) == nil; tries++ {
		head, err = k.store.Stat(ctx, driver.ProfileKey(k.user))
	}
	switch node, world, _ := strings.Cut(head.Holder, " "); {
	case node == k.Node:
		m := &messages.CheckInbox{World: world, User: k.user}
		m.Reply = engine.NewPromise[bool](e, "a world to read an inbox")
		k.GameInstance.Tell(m)
		_, err = m.Reply.Wait(ctx)
	case node != "" && k.Peers.Get() != nil:
		_, err = k.Peers.Get().CheckInbox(node, world, k.user).Wait(ctx)
	}
	return err
}

// deliver takes a batch of a world's letters to its receiver. The answer has the numbers of those that an inbox has refused.
func (env *env) deliver(from string, batch outbox.Batch, reply *engine.Promise[[]uint64]) {
	if len(batch.Letters) > 0 && batch.Letters[0].ToPlayer {
		env.PostOffice.Tell(&messages.Post{Ask: messages.Ask[[]uint64]{Reply: reply}, User: batch.Letters[0].To, From: from, Letters: batch.Letters})
		return
	}
	m := &messages.Deliver{From: from, To: batch.To, Letters: batch.Letters}
	m.Reply = engine.NewPromise[struct{}](reply.Engine(), "letters to be durable")
	m.Reply.OnResolve(func(_ struct{}, err error) { reply.Resolve(nil, err) })
	if peers := env.Peers.Get(); peers != nil {
		peers.Deliver(m)
	} else {
		env.GameInstance.Tell(m)
	}
}
