# Each edit's old text must be in its file exactly once. An edit may change imports and the bodies of functions.
# `go run ./internal/sim/simplant -record NAME` writes a bug's seed.

- name: acknowledge-before-the-commit
  seed: 2
  edits:
    - file: actors/saveworker_outcome.go
      old: "w.carryOut(cm, cm.life.Unknown(w.c.Now(), storejob.Error(r.Err)))"
      new: "r.Slots = make([]messages.SlotState, len(cm.Changes)); for i := range r.Slots { r.Slots[i] = p.Heads[i].After(&cm.Changes[i]) }; w.committed(cm, r)"

- name: free-the-slot-early
  seed: 1
  edits:
    - file: internal/save/ledger/ledger.go
      old: "if len(l.entries) > 0 {\n\t\tentry.ahead++"
      new: "if len(l.entries) > 1 {\n\t\tentry.ahead++"

- name: ignore-the-epoch
  seed: 11
  edits:
    - file: internal/save/rules/head.go
      old: 'c.Epoch != 0 && (h.holder == "" || h.epoch != c.Epoch)'
      new: 'c.Epoch != 0 && h.holder == ""'
    - file: internal/store/headrules/decide.go
      old: 'w.Epoch != 0 && (h.Holder == "" || h.Epoch != w.Epoch)'
      new: 'w.Epoch != 0 && h.Holder == ""'

- name: close-the-store-before-the-drain
  seed: 148
  edits:
    - file: actors/gameinstance_stop.go
      old: "g.SaveWorker.Tell(messages.RefuseSaves{})"
      new: "g.SaveWorker.Tell(messages.RefuseSaves{}); _ = g.Store.Close()"

- name: tear-down-before-the-last-save
  seed: 148
  edits:
    - file: internal/world/life/phase.go
      old: "to(SavingToClose, StopServing, SaveLast)"
      new: "to(Releasing, StopServing, EndLife)"

- name: call-a-doubtful-write-refused
  seed: 26
  edits:
    - file: internal/save/commitlife/life.go
      old: "case l.InDoubt():"
      new: "case false:"

- name: reuse-a-record-that-is-sent-again
  seed: 241
  edits:
    - file: internal/save/storejob/batch.go
      old: "return r.Verdict != saveload.Committed"
      new: "return false"

- name: reuse-a-payload-before-it-is-sealed
  seed: 12
  edits:
    - file: runtime/saves.go
      old: "s.worker.Tell(&w.Commit)"
      new: "s.worker.Tell(&w.Commit); w.reuseCopy()"

- name: load-past-a-waiting-save
  seed: 11
  edits:
    - file: actors/saveworker_reads.go
      old: "Revision: m.Revision})\n\t}\n\tw.apply(w.ledger.Read(read, m.Key, read.Accepted), nil)"
      new: "Revision: m.Revision})\n\t}\n\tw.serve(read)"

- name: forget-merged-saves
  seed: 189
  edits:
    - file: actors/saveworker.go
      old: "append(older.merged, older), nil"
      new: "[]*commit{older}, nil"

- name: durable-by-the-older-checkpoint
  seed: 10
  edits:
    - file: internal/world/checkpointing/schedule.go
      old: "case s.Behind(changed):"
      new: "case s.state != Saving && s.Behind(changed):"

- name: send-mail-before-it-is-durable
  seed: 28
  edits:
    - file: internal/world/outbox/outbox.go
      old: "letter.Number > o.Durable ||"
      new: ""

- name: take-a-letter-twice
  seed: 28
  edits:
    - file: internal/world/driver/mail.go
      old: "letter.Number <= mail.Received[letter.Origin]"
      new: "letter.Number < mail.Received[letter.Origin]"

- name: lose-the-keys-on-resume
  seed: 136
  edits:
    - file: internal/world/driver/world.go
      old: "w.replies.restore(c)"
      new: ""

- name: leave-with-the-older-profile
  seed: 7
  edits:
    - file: internal/world/roster/roster.go
      old: "profiles = append(profiles, profile)"
      new: "if profile.Leaving { profile.Value, _ = driver.ProfileFrom(m.stored) }; profiles = append(profiles, profile)"

- name: deactivate-in-forward-order
  seed: 38
  edits:
    - file: internal/world/driver/actionset.go
      old: "cmp.Compare(s.active[b].order, s.active[a].order)"
      new: "cmp.Compare(s.active[a].order, s.active[b].order)"

- name: skip-deactivating
  seed: 1
  edits:
    - file: internal/content/loading/machine.go
      old: "slices.Concat(m.enter(Deactivating, false), m.current.undo(true))"
      new: "m.current.undo(true)"

- name: drop-a-twin-command
  seed: 1250
  edits:
    - file: actors/gamestate_commands.go
      old: "retry.Refuse(unknown)"
      new: "_ = retry"

- name: checkpoint-in-map-order
  seed: 30
  edits:
    - file: internal/world/roster/roster.go
      old: "return cmp.Compare(a.number, b.number)"
      new: "return 0"

- name: stop-forgets-an-unsaved-world
  seed: 443
  edits:
    - file: actors/gamestate_lives.go
      old: " || errors.Is(cause, engine.ErrStopped)"
      new: ""

- name: lose-the-delta-of-a-failed-checkpoint
  seed: 10
  edits:
    - file: internal/world/chain/writer.go
      old: "w.tail = x.out.entries"
      new: "_ = x"

- name: let-a-new-base-swallow-later-deltas
  seed: 10
  edits:
    - file: internal/world/chain/writer.go
      old: "w.segments[w.rebase.replaces:]..."
      new: "w.segments[len(w.segments):]..."

- name: delete-pieces-that-a-kept-revision-needs
  seed: 10
  edits:
    - file: internal/world/chain/writer.go
      old: "(used > 0 || !l.keptBy(w.head))"
      new: "true"

- name: keep-a-fired-timer-in-the-store
  seed: 16
  edits:
    - file: internal/world/driver/records.go
      old: "setIn(&c.isNew, key, false)"
      new: "_ = key"

- name: copy-takes-the-changes-of-its-original
  seed: 1
  edits:
    - file: internal/world/driver/saving.go
      old: "frozenTable{table.Table.Freeze(), table.bytes()}"
      new: "frozenTable{table.takeAll(), table.bytes()}"

- name: run-a-feed-past-a-hole
  seed: 17
  edits:
    - file: internal/world/feed/turns.go
      old: "case place.First || known && place.Number == p.succeeded+1:"
      new: "case place.First || known:"

- name: leave-parked-timers-out
  seed: 25
  edits:
    - file: internal/world/driver/timers.go
      old: "all := slices.Clone(t.parked)"
      new: "var all []Timer"

- name: share-the-received-numbers-with-a-capture
  seed: 265
  edits:
    - file: internal/world/driver/capture.go
      old: "w.records.replaceComponents(c.components)"
      new: "w.records.replaceComponents(c.components); c.Checkpoint.Mail.Received = w.stored.Mail.Received"
    - file: internal/world/driver/capture.go
      old: "header, err := c.Checkpoint.Header()"
      new: "for i, row := range c.rows.received.put { c.rows.received.put[i].Number = c.Checkpoint.Mail.Received[row.Origin] }; header, err := c.Checkpoint.Header()"

- name: resend-a-doubtful-write-after-a-conflict
  seed: 164
  edits:
    - file: internal/save/commitlife/life.go
      old: "case l.InDoubt() && !neverWritten:"
      new: "case false:"

- name: show-a-patch-before-it-is-durable
  seed: 16
  scenario: TestCrownsAreConservedThroughGiftsTravelAlarmsAndDungeons
  edits:
    - file: actors/gamestate_views.go
      old: "if round.News && s.audience.held != nil {"
      new: "if false {"

- name: apply-a-repeated-packet
  seed: 112
  scenario: TestAClusterKeepsItsPromises
  edits:
    - file: internal/cluster/link/link.go
      old: "\treturn broken, next\n"
      new: "\treturn broken, next || f.Number != 0 && f.Number == l.received\n"

- name: resend-what-a-lost-node-may-have-run
  seed: 254
  scenario: TestAClusterKeepsItsPromises
  edits:
    - file: cluster/guest_proxy.go
      old: "\t\tif r.sent {"
      new: "\t\tif r.sent && r.Closes() {"

- name: take-over-without-waiting-for-the-handover
  seed: 33
  scenario: TestAClusterKeepsItsPromises
  edits:
    - file: cluster/peer_requests.go
      old: "reply := n.askPeer(node, m)"
      new: "if n.mesh.Draining(node) { return true }; reply := n.askPeer(node, m)"

- name: follow-a-world-that-was-closed
  seed: 9595
  scenario: TestAClusterKeepsItsPromises
  edits:
    - file: cluster/guest_dismissal.go
      old: "\tif p == nil {"
      new: "\tif p == nil || p.opening != m.Opening {"
