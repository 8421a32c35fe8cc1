package main

import (
	"time"

	"github.com/greenroom/greenroom/world"
)

const returnDelay = time.Minute

// Parcel puts items in a player's backpack: at once if they are online, and otherwise when they come back.
type Parcel struct {
	From, To string
	Items    Items
}

// Post holds a zone's parcels that are not due yet.
type Post struct {
	Held   world.Table[int, Parcel]
	LastID int
}

// Dispatch is the alarm that sends a held parcel. It rings even if the zone is asleep or closed.
type Dispatch struct{ ID int }

func (post *Post) holdUntil(w *world.World, due time.Time, parcel Parcel) {
	post.LastID++
	post.Held.Set(post.LastID, parcel)
	world.At(w, due, Dispatch{ID: post.LastID})
}

func (post *Post) dispatch(w *world.World, c Dispatch) (done, error) {
	parcel, _ := post.Held.Get(c.ID)
	if err := world.SendToPlayer(w, parcel.To, parcel); err != nil {
		return done{}, err // The alarm rings again later.
	}
	post.Held.Delete(c.ID)
	return done{}, nil
}

// returnToSender gets a parcel whose receiver's inbox is full. The sender's may be full too, so it waits a little.
func (post *Post) returnToSender(w *world.World, parcel Parcel, _ error) {
	parcel.To = parcel.From
	post.holdUntil(w, w.Now().Add(returnDelay), parcel)
}

func (b *Backpack) unwrap(_ *world.Player, parcel Parcel) (done, error) {
	b.add(parcel.Items)
	return done{}, nil
}
