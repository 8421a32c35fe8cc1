package clients

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/internal/measure/benchherd"
	"github.com/greenroom/greenroom/internal/measure/benchhost"
	"github.com/greenroom/greenroom/runtime"
)

const (
	// dialers is how many clients connect at once.
	dialers = 64
	// viewerPatience bounds a client's wait for its first patch.
	viewerPatience = 30 * time.Second
)

// viewers are all the clients, in their own process.
type viewers struct {
	plan plan
	all  []viewer

	mu   sync.Mutex
	news benchherd.Report
}

type viewer struct {
	world, number  int // the second counts within the world
	user           string
	client         *gateway.Client
	mirror         runtime.Mirror
	patched        chan struct{} // has an element if a patch has come since the last was taken
	patches, bytes atomic.Uint64
}

func (c *viewers) obey(order order) answer {
	var err error
	switch {
	case order.Connect != nil:
		c.plan, c.all = *order.Connect, make([]viewer, order.Connect.Clients)
		err = c.each(c.connect)
	case order.Verify != nil:
		err = c.each(func(i int) error { return c.all[i].verify(order.Verify, order.Patience) })
	}
	c.mu.Lock()
	report := c.news
	c.news = benchherd.Report{}
	c.mu.Unlock()
	for i := range c.all {
		report.Patches += c.all[i].patches.Swap(0)
		report.Bytes += c.all[i].bytes.Swap(0)
	}
	report.CPU = benchhost.CPU()
	if err != nil {
		return answer{report, err.Error()}
	}
	return answer{Report: report}
}

func (c *viewers) each(call func(i int) error) error {
	calls, failed := errgroup.WithContext(context.Background())
	calls.SetLimit(dialers)
	for i := 0; i < len(c.all) && failed.Err() == nil; i++ {
		calls.Go(func() error { return call(i) })
	}
	return calls.Wait()
}

func (c *viewers) connect(i int) (err error) {
	v := &c.all[i]
	v.world, v.number, v.patched = i%len(c.plan.Worlds), i/len(c.plan.Worlds), make(chan struct{}, 1)
	ctx, cancel := context.WithTimeout(context.Background(), viewerPatience)
	defer cancel()
	v.user = benchherd.User(c.plan.Worlds[v.world], v.number)
	login := url.Values{"world": {c.plan.Worlds[v.world]}, "user": {v.user}}
	v.client, err = gateway.Dial(ctx, c.plan.URL+"?"+login.Encode(), gateway.DialOptions{
		Mirror: &v.mirror, OnPatch: func(patch []byte) { c.notePatch(v, len(patch)) }, OnConnection: c.noteConnection,
	})
	if err != nil {
		return fmt.Errorf("client %s cannot connect: %w", v.user, err)
	}
	select {
	case <-v.patched:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("client %s has had no patch for %v", v.user, viewerPatience)
	}
}

func (c *viewers) notePatch(v *viewer, bytes int) {
	v.patches.Add(1)
	v.bytes.Add(uint64(bytes))
	if rand.IntN(c.plan.TimeOneIn) == 0 {
		c.mu.Lock()
		c.news.Arrivals = append(c.news.Arrivals, benchherd.Arrival{World: v.world, Tick: v.mirror.Tick(), At: time.Now().UnixNano()})
		c.mu.Unlock()
	}
	select {
	case v.patched <- struct{}{}:
	default:
	}
}

func (c *viewers) noteConnection(lost error) {
	if lost != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.news.Disconnections = append(c.news.Disconnections, lost.Error())
	}
}

func (v *viewer) verify(digests [][]benchherd.Digest, patience time.Duration) error {
	groups, timeout := digests[v.world], time.After(patience)
	for {
		digest, err := v.digest()
		if err != nil || digest == groups[v.number%len(groups)] {
			return err
		}
		select {
		case <-v.patched:
		case <-timeout:
			return fmt.Errorf("the mirror of client %s differs from its world", v.user)
		}
	}
}

func (v *viewer) digest() (digest benchherd.Digest, err error) {
	var rows map[uint32]benchherd.Entity
	v.client.ReadMirror(func(m *runtime.Mirror) { rows, err = runtime.ViewRows[uint32, benchherd.Entity](m, benchherd.View) })
	for id, entity := range rows {
		digest.Add(id, entity)
	}
	return digest, err
}
