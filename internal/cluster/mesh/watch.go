package mesh

import (
	"context"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// watcher begins each of the provider's watches with a list. The provider lists only once, and watches from "now" both
// then and after a watch has failed, as one does that resumes from a revision which etcd has compacted.
type watcher struct {
	clientv3.Watcher
	*registry
}

func (w watcher) Watch(ctx context.Context, prefix string, _ ...clientv3.OpOption) clientv3.WatchChan {
	out := make(chan clientv3.WatchResponse)
	go func() {
		defer close(out) // the provider reads until then, and watches again
		w.relay(ctx, prefix, out)
		select {
		case <-time.After(w.lease / 20):
		case <-w.life.Done():
		}
	}()
	return out
}

func (w watcher) relay(ctx context.Context, prefix string, out chan<- clientv3.WatchResponse) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	known := w.peers()
	if w.registered.Load() {
		known = append(known, w.node)
	}
	list, err := w.client.Get(ctx, prefix, clientv3.WithPrefix())
	if err != nil {
		return
	}
	var events []*clientv3.Event
	listed := map[string]bool{}
	for _, member := range list.Kvs {
		events, listed[string(member.Key)] = append(events, &clientv3.Event{Type: clientv3.EventTypePut, Kv: member}), true
	}
	for _, node := range known {
		if key := w.key(node); !listed[key] {
			events = append(events, &clientv3.Event{Type: clientv3.EventTypeDelete, Kv: &mvccpb.KeyValue{Key: []byte(key)}})
		}
	}
	out <- clientv3.WatchResponse{Header: list.Header, Events: events}
	for response := range w.Watcher.Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithRev(list.Header.Revision+1)) {
		if response.Err() != nil {
			return
		}
		out <- response
	}
}
