package takeover

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/engine/bind"
	"github.com/swell-io/swell/internal/model/object"
)

// A story is a hub of Karmada's, and a `swell up` that comes and goes behind a front.
type story struct {
	*rig.Hub
	t     *testing.T
	front *rig.Front
	dir   string
	swell *rig.Process
}

func newStory(t *testing.T, hub *rig.Hub) *story {
	t.Helper()
	return &story{Hub: hub, t: t, front: hub.Front(), dir: t.TempDir()}
}

func (s *story) stage(name string) {
	s.t.Helper()
	s.t.Log(time.Now().Format(time.TimeOnly), name)
}

func (s *story) start(flags ...string) {
	s.t.Helper()
	s.front.Use(nil)
	s.swell = rig.Start(s.t, "swell", append([]string{"up", "--kubeconfig", s.front.Kubeconfig, "--data-dir", s.dir}, flags...)...).AwaitReady()
}

// startShadow gives Swell only the right to read, and returns the count of its requests for anything else.
func (s *story) startShadow(flags ...string) *atomic.Int64 {
	s.t.Helper()
	s.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: karmada-reader}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: karmada-reader}, roleRef: {kind: ClusterRole, name: karmada-reader}, subjects: [{kind: User, name: reader}]}`)
	rig.Eventually(s.t, func() error { _, err := s.Kubectl("get", "secrets", "--as=reader"); return err })
	writes := new(atomic.Int64)
	s.front.Use(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if r.Header.Set("Impersonate-User", "reader"); r.Method != http.MethodGet {
			writes.Add(1)
		}
		hub.ServeHTTP(w, r)
	})
	s.swell = rig.Start(s.t, "swell", append([]string{"up", "--shadow", "--kubeconfig", s.front.Kubeconfig, "--data-dir", s.dir}, flags...)...).AwaitReady()
	return writes
}

// says runs a command on the log, and wants some words in its output.
func (s *story) says(command string, words ...string) {
	s.t.Helper()
	out := rig.Swell(s.t, append(strings.Fields(command), "--data-dir", s.dir)...)
	for _, word := range words {
		if !strings.Contains(out, word) {
			s.t.Fatalf("swell %s does not say %q:\n%s", command, word, out)
		}
	}
}

// refuses runs a command on the hub that must fail with some words.
func (s *story) refuses(command, words string) {
	s.t.Helper()
	if status, out := rig.Run(s.t, "swell", append(strings.Fields(command), "--kubeconfig", s.Kubeconfig)...); status == 0 || !strings.Contains(out, words) {
		s.t.Fatalf("swell %s: status %d, and it should fail with %q:\n%s", command, status, words, out)
	}
}

func (s *story) accept(args ...string) {
	s.t.Helper()
	rig.Swell(s.t, append([]string{"accept", "--kubeconfig", s.Kubeconfig}, args...)...)
}

// awaitDiff waits until `swell diff` lists just these names, each with its cause.
func (s *story) awaitDiff(want map[string]string) (diff gjson.Result) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		status, out := rig.Run(s.t, "swell", "diff", "-o", "json", "--data-dir", s.dir)
		got := map[string]string{}
		diff = gjson.Parse(out)
		for _, d := range diff.Get("differences").Array() {
			got[d.Get("object.name").Str] = d.Get("cause").Str
		}
		if status != 0 || !maps.Equal(got, want) {
			return fmt.Errorf("swell diff lists %v, want %v:\n%s", got, want, out)
		}
		return nil
	})
	return diff
}

// awaitIdle waits until Swell has no write and no look at a Work left to make.
func (s *story) awaitIdle() {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		diff := gjson.Parse(rig.Swell(s.t, "diff", "-o", "json", "--data-dir", s.dir))
		left := s.swell.Metric("swell_matcher_backlog_keys") + s.swell.Metric("swell_matcher_lag_events") + diff.Get("unverified").Num + diff.Get("underway").Num
		if left > 0 || diff.Get("mode").Str == "shadow" {
			return fmt.Errorf("Swell is at work:\n%s%s", rig.Swell(s.t, "status", "--data-dir", s.dir), rig.Swell(s.t, "diff", "--data-dir", s.dir))
		}
		return nil
	})
}

// awaitQuiet waits until a second passes without a write to the hub.
func (s *story) awaitQuiet() {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		before := s.picture("metadata.resourceVersion")
		time.Sleep(time.Second)
		return rig.Want("the hub is quiet", maps.Equal(before, s.picture("metadata.resourceVersion")), true)
	})
}

// picture returns the value at a gjson path of each object, by its kind and name.
func (s *story) picture(path string) map[string]string {
	s.t.Helper()
	all := map[string]string{}
	for _, o := range contents(s.Hub) {
		raw, err := o.MarshalJSON()
		rig.Must(s.t, err)
		all[o.GetKind()+" "+o.GetNamespace()+"/"+o.GetName()] = gjson.GetBytes(raw, path).String()
	}
	return all
}

// awaitWork waits until a template has a Work for that member alone, whose manifest has a value at a gjson path.
func (s *story) awaitWork(kind, path, member, field, want string) {
	s.t.Helper()
	key := object.Key{Kind: schema.ParseGroupKind(kind), Name: path}
	if namespace, name, ok := strings.Cut(path, "/"); ok {
		key.Namespace, key.Name = namespace, name
	}
	rig.Eventually(s.t, func() error {
		for _, m := range members {
			text, err := s.Field(works, "karmada-es-"+m+"/"+bind.WorkName(key), "@this")
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			// No controller runs that would lift a deleted Work's finalizer.
			exists := err == nil && !gjson.Get(text, "metadata.deletionTimestamp").Exists()
			if err = rig.Want(fmt.Sprint(key, " has a Work for ", m), exists, m == member); err == nil && exists {
				err = rig.Want(fmt.Sprint(field, " in the Work of ", key), gjson.Get(text, "spec.workload.manifests.0."+field).String(), want)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
