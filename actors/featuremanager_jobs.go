package actors

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/content/loading"
	"github.com/greenroom/greenroom/internal/engine"
)

func (f *featureManager) raise(c *engine.Context, r loading.Raise) []loading.LibraryEffect {
	runner := newRunner(c, f.cfg)
	abandoned := f.abandonedJobsOf(r.Item)
	work := func(ctx context.Context) (loading.Value, error) {
		if err := waitForJobs(ctx, abandoned); err != nil {
			return loading.Value{}, err
		}
		return runner.Raise(ctx, r)
	}
	if !runsGameCode(r.Item) {
		value, err := work(context.Background())
		return f.library.Raised(r.Item, value, err)
	}
	reply := engine.Answer(c, func(value loading.Value, err error) any { return itemRaised{r.Item, value, err} })
	f.jobs[r.Item] = startSlowJob(c, r.Item.String(), f.cfg.LoadTimeout, reply, work, func(late loading.Value) error {
		return runner.CleanUp(func(ctx context.Context) error {
			return runner.Lower(ctx, loading.Lower{Item: r.Item, Value: late})
		})
	})
	return nil
}

func (f *featureManager) lower(c *engine.Context, l loading.Lower) []loading.LibraryEffect {
	if _, closes := l.Value.Asset.(io.Closer); !closes && (l.Item.Feature == nil || !runsGameCode(l.Item)) {
		return f.library.Lowered(l.Item)
	}
	runner := newRunner(c, f.cfg)
	abandoned := f.abandonedJobsOf(l.Item)
	if l.Item.Level == experience.Registered {
		delete(f.abandonedJobs, l.Item)
	}
	if len(abandoned) > 0 {
		// These jobs have run out of time once already, so the teardown goes on, and this part follows when they return.
		log := c.Log()
		c.Go("undoing "+l.Item.String(), func() {
			_ = waitForJobs(context.Background(), abandoned) // only its context can fail it
			if err := runner.CleanUp(func(ctx context.Context) error { return runner.Lower(ctx, l) }); err != nil {
				log.Warn("teardown went on past a failure", "of", l.Item.String(), "error", err)
			}
		})
		return f.library.Lowered(l.Item)
	}
	reply := engine.Answer(c, func(_ struct{}, err error) any { return itemLowered{l.Item, err} })
	f.jobs[l.Item] = startSlowJob(c, "undoing "+l.Item.String(), f.cfg.TeardownTimeout, reply,
		func(ctx context.Context) (struct{}, error) { return struct{}{}, runner.Lower(ctx, l) }, nil)
	return nil
}

func (f *featureManager) endJob(item loading.Item) {
	job := f.jobs[item]
	job.end()
	delete(f.jobs, item)
	if job.abandoned && item.Level == experience.Loaded {
		item.Level = experience.Registered
		f.abandonedJobs[item] = append(f.abandonedJobsOf(item), job)
	}
}

// abandonedJobsOf returns the jobs that must return before the next phase of a feature's actions may begin.
func (f *featureManager) abandonedJobsOf(item loading.Item) []*slowJob {
	item.Level = experience.Registered
	return slices.DeleteFunc(slices.Clone(f.abandonedJobs[item]), func(job *slowJob) bool { return job.over.Done() })
}

func waitForJobs(ctx context.Context, jobs []*slowJob) error {
	for _, job := range jobs {
		if _, err := job.over.Wait(ctx); err != nil {
			return fmt.Errorf("an earlier attempt has not returned: %w", err)
		}
	}
	return nil
}

func runsGameCode(item loading.Item) bool {
	return item.Feature == nil || slices.ContainsFunc(item.Feature.Actions, func(a experience.Action) bool { return a.Stock == nil })
}
