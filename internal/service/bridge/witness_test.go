package bridge

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A witnessHub makes writes, and returns their witnesses.
type witnessHub struct {
	t *testing.T
	*kube.Client
}

var configMaps = &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}

func (h witnessHub) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// retry is for the seconds in which a restarted API server refuses requests.
func (h witnessHub) retry(try func() error) {
	h.t.Helper()
	var last error
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Steps: 600}
	_ = wait.ExponentialBackoff(backoff, func() (bool, error) { last = try(); return last == nil, nil })
	h.must(last)
}

func (h witnessHub) get(name string) []byte {
	h.t.Helper()
	raw, err := h.Get(h.t.Context(), configMaps.At("default", name))
	h.must(err)
	return raw
}

func (h witnessHub) create(name string) *event.WriteWitness {
	h.t.Helper()
	body := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q}}`, name)
	h.retry(func() error {
		_, err := h.Create(h.t.Context(), configMaps.At("default", name), body)
		return err
	})
	return witnessOf(configMaps, h.get(name), false)
}

func (h witnessHub) edit(name string) *event.WriteWitness {
	h.t.Helper()
	version := gjson.GetBytes(h.get(name), "metadata.resourceVersion").Str
	patch := fmt.Appendf(nil, `{"data": {"key": %q}}`, version)
	_, err := h.Patch(h.t.Context(), configMaps.At("default", name), version, patch)
	h.must(err)
	return witnessOf(configMaps, h.get(name), false)
}

func (h witnessHub) delete(name string) (deletion *event.WriteWitness) {
	h.t.Helper()
	w := witnessOf(configMaps, h.get(name), false)
	h.must(h.Delete(h.t.Context(), w.GetRef(), w.GetUid(), w.GetResourceVersion()))
	q := kube.Query{Collection: configMaps.At("default", ""), Name: name}
	err := h.Watch(h.t.Context(), q, w.GetResourceVersion(), func(c kube.Change) error {
		deletion = witnessOf(configMaps, c.Object, true)
		return errRelist // Any error ends the watch.
	})
	if deletion == nil {
		h.t.Fatal("the watch shows no deletion:", err)
	}
	return deletion
}

func (h witnessHub) servers() (now *event.ServersWitness) {
	h.t.Helper()
	h.retry(func() (err error) {
		now, err = readServers(h.t.Context(), h.Client, "")
		return err
	})
	return now
}

func (h witnessHub) wantWrites(lost bool, writes map[string]*event.WriteWitness) {
	h.t.Helper()
	for name, w := range writes {
		var found finding
		h.retry(func() (err error) {
			found, err = checkWrite(h.t.Context(), h.Client, w)
			return err
		})
		if (found.proof != "") != lost {
			h.t.Errorf("%s: want it to be lost: %v, got %+v", name, lost, found)
		}
	}
}

func (h witnessHub) wantServers(when string, seen *event.ServersWitness, proof, doubt bool) {
	h.t.Helper()
	found, err := checkServers(h.t.Context(), h.Client, seen, h.servers())
	h.must(err)
	if (found.proof != "") != proof || (found.doubt != "") != doubt {
		h.t.Errorf("%s: want proof: %v and doubt: %v, got %+v", when, proof, doubt, found)
	}
}

func TestWitnessesTellLostWritesFromLaterOnes(t *testing.T) {
	server := testhub.Start(t)
	client, err := kube.New(server.Config, kube.Limits{})
	h := witnessHub{t, client}
	h.must(err)

	kept := map[string]*event.WriteWitness{"untouched": h.create("untouched")}
	kept["edited later"], kept["deleted later"] = h.create("a"), h.create("b")
	h.edit("a")
	kept["a deletion, and the name used again"] = h.delete("b")
	h.create("b")
	for _, name := range []string{"rewritten", "reverted", "revived"} {
		h.create(name)
	}
	early := h.servers()
	backup, err := server.Backup()
	h.must(err)

	for range 40 {
		h.edit("a")
	}
	plain := map[string]*event.WriteWitness{"an edit": h.edit("reverted"), "a deletion": h.delete("revived")}
	h.create("brief")
	subtle := map[string]*event.WriteWitness{
		"a creation": h.create("new"), "an edit that is made again": h.edit("rewritten"),
		"the deletion of what the backup never had": h.delete("brief"),
	}
	late := h.servers()
	h.wantWrites(false, subtle)
	h.wantServers("with no restore", late, false, false)

	h.must(server.Restore(backup))
	h.wantServers("before the revisions overtake", late, true, false)
	for reached := ""; !kube.Older(late.GetResourceVersion(), reached); {
		reached = h.edit("a").GetResourceVersion()
	}
	h.edit("rewritten")
	h.wantWrites(false, kept)
	h.wantWrites(true, plain)
	h.wantWrites(true, subtle)
	h.wantServers("after they have", late, true, false)
	h.wantServers("from before the backup", early, false, false)

	h.must(server.RestoreBumped(backup))
	h.wantWrites(false, kept)
	h.wantWrites(true, plain)
	h.wantServers("bumped and compacted", late, false, true)
}
