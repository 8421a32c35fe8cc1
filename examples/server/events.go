package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/greenroom/greenroom/runtime"
)

// heartbeat is the longest silence on a stream. Proxies close one that stays idle, and only a write shows that a client has gone.
const heartbeat = 15 * time.Second

// finalID is the id of the last event of a player who has left, or who has connected elsewhere. A browser opens every stream
// again when it ends, and names the last id that it saw. So this tells the server not to join the player again.
const finalID = "final"

// stream sends "welcome", then "view", then the game's events, and "end" with the reason why there are no more.
func stream(ctx context.Context, w http.ResponseWriter, player *runtime.Player, token string) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	err := send(w, "welcome", map[string]string{"token": token})
	for err == nil {
		err = follow(ctx, w, player)
	}
	id := ""
	if errors.Is(err, runtime.ErrStale) {
		id = finalID
	}
	_ = sendWithID(w, "end", id, failure{err.Error()}) // the client may be what has gone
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
		waiting, cancel := context.WithTimeout(ctx, heartbeat)
		event, err := events.Next(waiting)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			err = write(w, ": heartbeat\n\n") // a comment, which clients ignore
		case err != nil || event.Missed > 0 || event.Reset != nil:
			return err
		default:
			err = send(w, event.Name, event.Value)
		}
		if err != nil {
			return err
		}
	}
}

func send(w http.ResponseWriter, name string, value any) error { return sendWithID(w, name, "", value) }

func sendWithID(w http.ResponseWriter, name, id string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("event: %s\ndata: %s\n", name, data)
	if id != "" {
		text += "id: " + id + "\n"
	}
	return write(w, text+"\n")
}

// write gives up on a client that does not read. It lifts the deadline afterwards, since HTTP/2 ends a stream when its deadline
// passes, even if nothing is being written.
func write(w http.ResponseWriter, text string) error {
	response := http.NewResponseController(w)
	if err := response.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	if err := response.Flush(); err != nil {
		return err
	}
	return response.SetWriteDeadline(time.Time{})
}
