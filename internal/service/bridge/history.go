package bridge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// witnesses are what one bridge knows of the hub's history. They are safe for concurrent use.
//
// No kind's position is later than both its newest write and the servers' witness. So if the hub confirms those two,
// a watch from that position misses nothing.
type witnesses struct {
	mu sync.Mutex
	// history is the History.begun that the witnesses belong to. What was read in an earlier epoch is ignored.
	history uint64
	// kinds says which are in the hub's etcd. An aggregated API numbers its writes as it likes, and proves nothing.
	kinds   map[object.Kind]bool
	servers *event.ServersWitness // From the last check.
	// logged are other processes' witnesses that have yet to be checked, by resourceVersion.
	logged map[string]*event.ServersWitness
	writes map[object.Kind]*event.WriteWitness // The newest of each kind.
}

func newWitnesses() *witnesses {
	return &witnesses{
		logged: map[string]*event.ServersWitness{},
		writes: map[object.Kind]*event.WriteWitness{},
	}
}

// enter takes a new catalog, and forgets the witnesses of earlier histories.
func (ws *witnesses) enter(catalog *event.Catalog) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.kinds = map[object.Kind]bool{}
	for _, r := range catalog.GetResources() {
		group := r.Kind().Group
		ws.kinds[r.Kind()] = r.GetCustom() || !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	}
	if history := catalog.GetHistory().GetBegun(); history != ws.history {
		ws.history, ws.servers = history, nil
		clear(ws.logged)
		clear(ws.writes)
	}
}

// newestServers returns nil until a check has read the leases.
func (ws *witnesses) newestServers() *event.ServersWitness {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.servers
}

// add records what was read of a kind in an epoch. Either witness may be nil.
func (ws *witnesses) add(kind object.Kind, epoch uint64, write *event.WriteWitness, servers *event.ServersWitness) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if epoch < ws.history || !ws.kinds[kind] {
		return
	}
	if servers != nil {
		ws.logged[servers.GetResourceVersion()] = servers
	}
	if write != nil && !kube.Older(write.GetResourceVersion(), ws.writes[kind].GetResourceVersion()) {
		ws.writes[kind] = write
	}
}

// addLogged records a witness of the present history, which may be nil.
func (ws *witnesses) addLogged(servers *event.ServersWitness) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.logged[servers.GetResourceVersion()] = servers
}

// snapshot returns a copy that one check can read without the lock.
func (ws *witnesses) snapshot() *witnesses {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return &witnesses{
		history: ws.history, servers: ws.servers,
		logged: maps.Clone(ws.logged), writes: maps.Clone(ws.writes),
	}
}

// confirm records that nothing speaks against a snapshot, and that the leases are as in now.
func (ws *witnesses) confirm(checked *witnesses, now *event.ServersWitness) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.history != checked.history {
		return
	}
	ws.servers = now
	maps.DeleteFunc(ws.logged, func(version string, _ *event.ServersWitness) bool {
		_, done := checked.logged[version]
		return done
	})
}

// check compares the witnesses with the hub. If it finds nothing, it takes a new witness of the servers.
func (ws *witnesses) check(ctx context.Context, hub *kube.Client) (history uint64, found finding, err error) {
	seen := ws.snapshot()
	// The new witness is read first. If it is of a restored hub, so are the answers about the old ones.
	now, err := readServers(ctx, hub, "")
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return seen.history, found, err
	}
	found, err = seen.checkServers(ctx, hub, now)
	if err != nil || found.proof != "" {
		return seen.history, found, err
	}
	found.proof, err = checkWrites(ctx, hub, seen.writesToCheck(found.doubt != ""))
	if err == nil && found == (finding{}) {
		ws.confirm(seen, now)
	}
	return seen.history, found, err
}

// checkServers is for a snapshot. Now is nil if the leases may not be read.
func (ws *witnesses) checkServers(
	ctx context.Context, hub *kube.Client, now *event.ServersWitness,
) (found finding, err error) {
	for _, seen := range append(slices.Collect(maps.Values(ws.logged)), ws.servers) {
		if seen == nil || now == nil {
			continue
		}
		one, err := checkServers(ctx, hub, seen, now)
		if err != nil || one.proof != "" {
			return one, err
		}
		found.doubt = cmp.Or(found.doubt, one.doubt)
	}
	return found, nil
}

// writesToCheck is for a snapshot. If any write is lost then so is the newest, so the others are needed only where
// that one may have been compacted and written again.
func (ws *witnesses) writesToCheck(compacted bool) []*event.WriteWitness {
	all := slices.Collect(maps.Values(ws.writes))
	if compacted || len(all) == 0 {
		return all
	}
	newest := all[0]
	for _, w := range all {
		if kube.Older(newest.GetResourceVersion(), w.GetResourceVersion()) {
			newest = w
		}
	}
	return []*event.WriteWitness{newest}
}

// checkWrites returns the first proof that it finds. A kind that does not answer in time is an error.
func checkWrites(ctx context.Context, hub *kube.Client, writes []*event.WriteWitness) (proof string, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var checks errgroup.Group
	var first sync.Once
	for _, w := range writes {
		checks.Go(func() error {
			found, err := checkWrite(ctx, hub, w)
			if found.proof != "" {
				first.Do(func() { proof = found.proof })
				cancel()
			}
			return err
		})
	}
	err = checks.Wait()
	if proof != "" {
		return proof, nil
	}
	return "", err
}
