package settings

import (
	"cmp"
	"fmt"
	"time"

	"github.com/greenroom/greenroom/saveload"
)

// SaveDefaults fills in the zero options. History stays zero, which leaves each slot's own alone.
func SaveDefaults(o saveload.Options) saveload.Options {
	o.Policy = cmp.Or(o.Policy, saveload.Reject)
	o.MaxPayloadBytes = cmp.Or(o.MaxPayloadBytes, 64<<20)
	o.MaxNameBytes = cmp.Or(o.MaxNameBytes, 1024)
	o.MaxWaitingPerSlot = cmp.Or(o.MaxWaitingPerSlot, 1024)
	o.MaxWaitingBytes = cmp.Or(o.MaxWaitingBytes, max(256<<20, o.MaxPayloadBytes))
	o.MaxWaitingRequests = cmp.Or(o.MaxWaitingRequests, 65536)
	o.StoreTimeout = cmp.Or(o.StoreTimeout, 10*time.Second)
	o.ResolveTimeout = cmp.Or(o.ResolveTimeout, 30*time.Second)
	o.LoadWait = cmp.Or(o.LoadWait, 10*time.Second)
	o.ClaimWait = cmp.Or(o.ClaimWait, 5*time.Second)
	return o
}

// CheckSaves names the first option that is out of range, in an error that matches saveload.ErrInvalid.
func CheckSaves(o saveload.Options) error {
	for _, field := range []struct {
		name  string
		wrong bool
		want  string
	}{
		{"Policy", o.Policy > saveload.Latest, "Reject, Queue or Latest"},
		{"Scope", o.Scope > saveload.ScopeGlobal, "ScopeSlot or ScopeGlobal"},
		{"History", o.History < 0, "0 or more"},
		{"KeepSlots", negative(o.KeepSlots), "0 or more in both fields"},
		{"KeepProfiles", negative(o.KeepProfiles), "0 or more in both fields"},
		{"KeepWorlds", negative(o.KeepWorlds), "0 or more in both fields"},
		{"MaxPayloadBytes", o.MaxPayloadBytes < 0, "0 or more"},
		{"MaxNameBytes", o.MaxNameBytes < 0, "0 or more"},
		{"MaxWaitingPerSlot", o.MaxWaitingPerSlot < 0, "0 or more"},
		{"MaxWaitingBytes", o.MaxWaitingBytes < 0, "0 or more"},
		{"MaxWaitingRequests", o.MaxWaitingRequests < 0, "0 or more"},
		{"StoreTimeout", o.StoreTimeout < 0, "0 or more"},
		{"ResolveTimeout", o.ResolveTimeout < 0, "0 or more"},
		{"LoadWait", o.LoadWait < 0, "0 or more"},
		{"ClaimWait", o.ClaimWait < 0, "0 or more"},
	} {
		if field.wrong {
			return fmt.Errorf("%w: Saves.%s must be %s", saveload.ErrInvalid, field.name, field.want)
		}
	}
	return nil
}

func negative(r saveload.Retention) bool { return r.Revisions < 0 || r.For < 0 }
