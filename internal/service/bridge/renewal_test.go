package bridge

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func TestARenewalListsNothingOlderThanItsWatchHasShown(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, log := t.Context(), logtest.New(t).Publish(t.TempDir())
	configMaps := &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	f := &kindWatcher{Bridge: &Bridge{log: log}, collection: configMaps, epochs: newEpochWriter(log, configMaps, newWitnesses())}
	must(f.epochs.begin(ctx, &event.Marker{Type: event.Marker_TYPE_LIST, Renewal: true}))
	r := newRenewal(f)
	at := func(name string, version int) []byte {
		return fmt.Appendf(nil, `{"metadata":{"namespace":"a","name":%q,"resourceVersion":"%d"},"data":{"a":"%[2]d"}}`, name, version)
	}
	must(r.noteChange(ctx, kube.Change{Type: watch.Modified, Object: at("list-is-ahead", 2)}))
	must(r.noteChange(ctx, kube.Change{Type: watch.Modified, Object: at("edited", 7)}))
	must(r.noteChange(ctx, kube.Change{Type: watch.Deleted, Object: at("deleted", 8)}))
	for _, name := range []string{"deleted", "edited", "list-is-ahead", "same"} {
		must(r.noteListed(ctx, at(name, 5)))
	}
	must(f.epochs.writer.Flush(ctx))

	var listed []string
	for e, err := range log.Events(ctx, eventlog.Filter{}, f.epochs.epoch) {
		must(err)
		if meta := e.GetChange().GetMeta(); e.GetChange().GetListed() {
			listed = append(listed, meta.Key().Name+"@"+meta.GetResourceVersion())
		}
	}
	if want := []string{"edited@7", "list-is-ahead@5", "same@5"}; !slices.Equal(listed, want) {
		t.Errorf("got %v, want %v", listed, want)
	}
}
