package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	searchPrecision = 1.1 // of the lowest rate that failed to the highest that held
	searchStride    = 4
	highestRate     = 1e9
)

// Search runs a workload at one rate after another, starting from cfg.Rate or else 1,000, and returns the results of
// the highest that is sustained, to within a tenth. That takes about eight runs.
//
// A rate is sustained if at most 1% of the operations are missed or refused, at least 99% of any ticks are on time,
// and the requirements are met. A failed operation or data that does not read back ends the search with an error.
func Search(ctx context.Context, cfg Config, requirements ...Requirement) (Report, error) {
	cfg.Rate = cmp.Or(cfg.Rate, 1000)
	return eachVariant(ctx, cfg, func(ctx context.Context, r run) (Report, error) { return search(ctx, r, requirements) })
}

func search(ctx context.Context, r run, requirements []Requirement) (best Report, _ error) {
	lowest := 1 / r.Duration.Seconds() // any less, and a run would see no operation
	if r.Workload.hasWorlds() {
		lowest *= float64(r.Worlds)
	}
	held, failed := 0.0, math.Inf(1)
	for r.Rate = max(r.Rate, lowest); failed > held*searchPrecision && held < highestRate; r.Rate = nextRate(held, failed, lowest) {
		r.Autosave = max(r.roundTime(), 1)
		report, err := runOnce(ctx, r)
		for _, result := range report {
			err = cmp.Or(err, result.Err)
		}
		if err != nil {
			return nil, err
		}
		report = slices.DeleteFunc(report, func(result Result) bool { return result.Variant == reopened })
		switch why := report.sustained(requirements); {
		case why == nil:
			held, best = r.Rate, report
		case r.Rate <= lowest:
			return nil, fmt.Errorf("not even %s a second is sustained: %w", numberText(r.Rate), why)
		default:
			failed = r.Rate
		}
	}
	return best, nil
}

func nextRate(held, failed, lowest float64) float64 {
	switch {
	case math.IsInf(failed, 1):
		return min(held*searchStride, highestRate)
	case held == 0:
		return max(failed/searchStride, lowest)
	}
	return math.Round(math.Sqrt(held*failed)*1000) / 1000
}

func (report Report) sustained(requirements []Requirement) error {
	for _, r := range report {
		if (r.Missed+r.Refused)*100 > r.Requested+r.Missed {
			return errors.New("over 1% of the operations were missed or refused")
		}
		if r.Ticking != nil && !r.Ticking.Held() {
			return errors.New("over 1% of the ticks were late")
		}
	}
	return report.Check(requirements...)
}
