package main

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"

	"github.com/greenroom/greenroom/gateway"
	"github.com/greenroom/greenroom/runtime"
)

const minSecretBytes = 16

// door says who a visitor is. The demo has no accounts: anyone may play, under a name that follows from a secret which their
// browser has made up and keeps. A real game would check a cookie or a token here.
type door struct {
	rt      *runtime.Runtime
	valleys map[string]bool
	botKey  string // lets this process's bots choose their names
}

func newDoor(rt *runtime.Runtime, valleys []*runtime.World) *door {
	d := &door{rt: rt, valleys: map[string]bool{}, botKey: rand.Text()}
	for _, valley := range valleys {
		d.valleys[valley.Name()] = true
	}
	return d
}

func (d *door) botHeader(name, home string) http.Header {
	return http.Header{"Bot-Key": {d.botKey}, "Bot-Name": {name}, "Bot-Home": {home}}
}

func (d *door) logIn(r *http.Request) (gateway.Login, error) {
	login := gateway.Login{World: valleyName(1)}
	switch secret := r.URL.Query().Get("secret"); {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Bot-Key")), []byte(d.botKey)) == 1:
		login.User, login.World = r.Header.Get("Bot-Name"), r.Header.Get("Bot-Home")
	case len(secret) >= minSecretBytes:
		digest := sha256.Sum256([]byte(secret))
		login.User = fmt.Sprintf("miner-%x", digest[:8])
	default:
		return login, errors.New("the request has no secret")
	}
	where, err := d.rt.LocatePlayer(r.Context(), login.User)
	if last := cmp.Or(where.World, where.Last); d.valleys[last] {
		login.World = last
	}
	return login, err
}
