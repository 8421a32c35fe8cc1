package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// stream sends "welcome", then "view", then the game's events, and "end" with the reason why there are no more.
func stream(ctx context.Context, w http.ResponseWriter, player *runtime.Player, token string) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	err := send(w, "welcome", map[string]string{"token": token})
	for err == nil {
		err = follow(ctx, w, player)
	}
	_ = send(w, "end", failure{err.Error()}) // the client may be what has gone
}

// follow sends a view and the events after it. It returns nil when the client's picture is out of date and it needs a new
// view: it read too slowly, or the world went back to a checkpoint.
func follow(ctx context.Context, w http.ResponseWriter, player *runtime.Player) error {
	view, events, err := runtime.SubscribeFrom[View](ctx, player, Look{})
	if err != nil {
		return err
	}
	defer events.Close()
	if err := send(w, "view", view); err != nil {
		return err
	}
	for {
		event, err := events.Next(ctx)
		if err != nil || event.Missed > 0 || event.Reset != nil {
			return err
		}
		if err := send(w, event.Name, event.Value); err != nil {
			return err
		}
	}
}

func send(w http.ResponseWriter, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	response := http.NewResponseController(w)
	if err := response.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data); err != nil {
		return err
	}
	return response.Flush()
}
