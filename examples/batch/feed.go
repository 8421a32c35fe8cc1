package main

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"

	"github.com/greenroom/greenroom/runtime"
)

const scansPerProgressLine = 100_000

// scanAt makes up the scan at a position of the feed. It stands for a file or a queue that can be read from any position.
func scanAt(position int, parcels uint32) Scan {
	random := rand.New(rand.NewPCG(1, uint64(position)))
	return Scan{Parcel: random.Uint32N(parcels), Depot: uint8(random.IntN(depots))}
}

// feedScans gives the twin the scans that it lacks, and returns once they are durable. It asks the twin where to begin,
// because after a crash only the twin knows how many scans were saved.
func feedScans(ctx context.Context, twin *runtime.World, o options, log *slog.Logger) error {
	applied, err := runtime.Ask[int](ctx, twin, Position{}, runtime.Durable())
	if err != nil {
		return err
	}
	if applied > o.scans {
		return fmt.Errorf("the stored twin has taken %d scans, which is more than --scans %d", applied, o.scans)
	}
	log.Info("feeding", "from", applied, "to", o.scans)
	feed := runtime.NewFeed[Scan](twin)
	for position := applied; position < o.scans; position++ {
		if err := feed.Send(ctx, scanAt(position, o.parcels)); err != nil {
			return err
		}
		if (position+1)%scansPerProgressLine == 0 {
			log.Info("fed", "sent", position+1, "durable", applied+int(feed.Durable()))
		}
	}
	return feed.Flush(ctx)
}
