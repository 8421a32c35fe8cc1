package actors

import (
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/save/savecall"
	"github.com/greenroom/greenroom/internal/world/life"
	"github.com/greenroom/greenroom/internal/world/outbox"
	"github.com/greenroom/greenroom/internal/world/worlderr"
	"github.com/greenroom/greenroom/messages"
)

// maxTellings is how often in a row a world is told in vain that an inbox has grown. Its node has probably gone for good by then.
const maxTellings = 16

// postOffice puts commands in players' inboxes, and tells the worlds that those players are in.
//
// A world reads the inbox after it has claimed the profile, and PostOffice looks for a claim after it has written the inbox. So
// at least one of them sees the other.
type postOffice struct {
	*env
	jobs   keyedJobs[string, *messages.Post]
	bytes  int64                // of the commands in jobs
	untold map[string]retelling // by user
}

// retelling is the next try at telling a world that an inbox has grown.
type retelling struct {
	failures int
	timer    *engine.Timer
}

type posted struct {
	user     string
	verdicts []postVerdict // one for each request
	err      error
}

type (
	tellingDue struct{ user string }
	holderTold struct {
		user string
		err  error
	}
)

type postVerdict struct {
	refused []uint64
	err     error
}

func (p *postOffice) Receive(c *engine.Context, message any) {
	switch m := message.(type) {
	case *messages.Post:
		p.accept(c, m)
	case posted:
		done, next := p.jobs.ended(m.user)
		p.bytes -= commandBytes(done...)
		if len(next) > 0 {
			p.start(c, next)
		}
		if m.err == nil || errors.Is(m.err, engine.ErrOutcomeUnknown) {
			p.tellHolder(c, m.user, func() { m.answer(done) })
		} else {
			m.answer(done)
		}
	case tellingDue:
		p.tellHolder(c, m.user, func() {})
	case holderTold:
		p.told(c, m)
	case engine.Stopping:
		p.jobs.abandon()
	}
}

// accept queues a request if there is room. An empty queue takes one of any size, since a world's letters would otherwise never go.
func (p *postOffice) accept(c *engine.Context, m *messages.Post) {
	switch limits, size := &p.Runtime.Saves, commandBytes(m); {
	case p.jobs.count >= limits.MaxWaitingRequests:
		m.Refuse(worlderr.NotRun(fmt.Errorf("%w: %d commands wait for inboxes, which is Saves.MaxWaitingRequests", engine.ErrOverloaded, limits.MaxWaitingRequests)))
	case p.jobs.count > 0 && p.bytes+size > limits.MaxWaitingBytes:
		m.Refuse(worlderr.NotRun(fmt.Errorf("%w: the commands that wait for inboxes would pass Saves.MaxWaitingBytes, which is %d", engine.ErrOverloaded, limits.MaxWaitingBytes)))
	default:
		p.bytes += size
		if batch, start := p.jobs.add(m.User, m); start {
			p.start(c, batch)
		}
	}
}

func commandBytes(requests ...*messages.Post) (size int64) {
	for _, m := range requests {
		size += int64(len(m.Command.Data))
		for _, letter := range m.Letters {
			size += int64(len(letter.Command.Data))
		}
	}
	return size
}

func (p *postOffice) clerk(c *engine.Context, user string) postClerk {
	return postClerk{env: p.env, store: savecall.Worker{Engine: c.Engine, Ref: p.SaveWorker}, user: user}
}

func (p *postOffice) start(c *engine.Context, batch []*messages.Post) {
	clerk := p.clerk(c, batch[0].User)
	reply := engine.Answer(c, func(verdicts []postVerdict, err error) any { return posted{clerk.user, verdicts, err} })
	engine.Job("post to "+clerk.user, reply, func() ([]postVerdict, error) { return clerk.write(batch) })
}

func (m posted) answer(batch []*messages.Post) {
	for i, request := range batch {
		if m.err != nil {
			request.Refuse(m.err)
		} else {
			request.Reply.Resolve(m.verdicts[i].refused, m.verdicts[i].err)
		}
	}
}

// tellHolder calls then in the background, whatever has come of the telling. The commands are durable either way.
func (p *postOffice) tellHolder(c *engine.Context, user string, then func()) {
	clerk := p.clerk(c, user)
	reply := engine.Answer(c, func(_ struct{}, err error) any { return holderTold{user, err} })
	askingJob("tell the world of "+user, reply, func() (struct{}, error) {
		defer then()
		return struct{}{}, clerk.tellHolder()
	})
}

// told tries again after a failure, since a player who stays in their world would otherwise never get the commands.
func (p *postOffice) told(c *engine.Context, m holderTold) {
	retry, known := p.untold[m.user]
	switch {
	case known && retry.timer.Armed():
	case m.err == nil || errors.Is(m.err, engine.ErrStopped):
		delete(p.untold, m.user)
	case retry.failures >= maxTellings && !errors.Is(m.err, errHolderUnknown):
		delete(p.untold, m.user)
		c.Log().Warn("a player's world has not confirmed the commands in their inbox; they run at the next join at the latest", "user", m.user, "error", m.err)
	default:
		retry.failures++
		retry.timer = c.After(life.BackOff(retry.failures, firstInboxRetry, maxInboxRetry), tellingDue{m.user})
		p.untold[m.user] = retry
	}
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
