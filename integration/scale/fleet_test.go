package scale

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	sizes    = flag.String("sizes", "10000,100000,1000000", "the fleets' sizes, each at least 10000")
	churnAll = flag.Bool("churn-all", false, "churn every waiting object, not only the measured namespace")
)

const (
	perNamespace = 7500
	// Each app has this many waiting objects, each policy this many claims, and each ConfigMap this many users.
	group = 10
	// Questions go round this many subjects, spread over all that could be asked about.
	subjects = 100
	// crowded is the namespace of the policies, the bindings and what they name.
	crowded = "crowded"
)

// A fleet is a closed index, and the same objects for the baselines.
type fleet struct {
	size int
	dir  string
	// peak is the most heap that was seen in use while the index was built and asked.
	peak uint64
	*baselines
}

var (
	root   string
	fleets = map[int]*fleet{}
)

func TestMain(m *testing.M) {
	var err error
	if root, err = os.MkdirTemp("", "swell-scale"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(root)
	m.Run()
}

func eachFleet(b *testing.B, run func(*testing.B, *fleet)) {
	b.Helper()
	for text := range strings.SplitSeq(*sizes, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size < subjects*group*group {
			b.Fatalf("-sizes: %q is not a number of at least %d", text, subjects*group*group)
		}
		b.Run("objects="+text, func(b *testing.B) { run(b, fleetOf(b, size)) })
	}
}

func fleetOf(tb testing.TB, size int) *fleet {
	tb.Helper()
	if fleets[size] != nil {
		return fleets[size]
	}
	f := &fleet{size: size, dir: filepath.Join(root, strconv.Itoa(size))}
	before := liveHeap()
	weigh := func() { f.peak = max(f.peak, max(liveHeap(), before)-before) }
	p, n := open(tb, f.dir), 0
	f.generate(func(meta *object.Meta, body []byte) {
		p.put(meta, body)
		if n++; n%(size/4) == 0 {
			weigh()
		}
	})
	// Reading all over the fleet fills the cache.
	for i := 0; i < size; i += size / 5000 {
		p.Decide(waiting(i).Key())
	}
	weigh()
	check(tb, p.close())
	f.baselines = newBaselines(f)
	fleets[size] = f
	return f
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// crowd is the number of policies, of claimed templates and of bindings.
func (f *fleet) crowd() int { return f.size / group }

// spread returns the ith subject among so many.
func spread(i, among int) int { return i % subjects * (among / subjects) }

func (f *fleet) generate(put func(*object.Meta, []byte)) {
	for i := range f.crowd() {
		put(policy(i))
	}
	for i := range f.crowd() {
		put(claimed(i), workloadBody)
		put(binding(i))
	}
	for i := range f.crowd() / group {
		put(configMap(i), []byte(`{"data":{"mode":"fast"}}`))
	}
	for i := range f.size {
		put(waiting(i), workloadBody)
	}
}

func name(prefix string, i int) string { return prefix + "-" + strconv.Itoa(i) }

// newMeta makes up what object.Read would work out, which would take most of the time of building a fleet.
func newMeta(of *object.Ref, namespace, name string, labels map[string]string) *object.Meta {
	return &object.Meta{Ref: of.At(namespace, name), Uid: namespace + "/" + name, Labels: labels, Digest: name, Fingerprint: 1}
}

var workloadBody = []byte(`{"spec":{"replicas":2,"template":{"spec":{"containers":[{"image":"registry.example.com/web:1.4","name":"web"}]}}}}`)

func appLabels(app int) map[string]string {
	return map[string]string{"app": name("app", app), "tier": "web"}
}

// waiting gives an app's objects names that are far apart, so that they share no block of the index.
func waiting(i int) *object.Meta {
	return newMeta(deployments, name("team", i/perNamespace), name("web", i%perNamespace), appLabels(i%(perNamespace/group)))
}

func policyKey(i int) object.Key { return policies.At(crowded, name("policy", i)).Key() }

func policy(i int) (*object.Meta, []byte) {
	return newMeta(policies, crowded, policyKey(i).Name, nil), fmt.Appendf(nil,
		`{"spec":{"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment","labelSelector":{"matchLabels":{"app":"app-%d","tier":"web"}}}]}}`, i)
}

// claim returns m as the policy would mark it.
func claim(m *object.Meta, policy object.Key) *object.Meta {
	marks := api.MarksOf(m).Clone()
	marks.SetClaim(api.Claim{Policy: policy, ID: policy.Name})
	m.Labels, m.Marks, m.Fingerprint = marks.Labels, marks.Annotations, m.GetFingerprint()+1
	return m
}

func claimed(i int) *object.Meta {
	return claim(newMeta(deployments, crowded, name("web", i), appLabels(i/group)), policyKey(i/group))
}

func configMap(i int) *object.Meta {
	return newMeta(configMaps, crowded, name("config", i), map[string]string{"tier": "web"})
}

func binding(i int) (*object.Meta, []byte) {
	meta := claim(newMeta(bindings, crowded, name("web", i)+"-deployment", nil), policyKey(i/group))
	needs := fmt.Sprintf(`[{"apiVersion":"v1","kind":"ConfigMap","name":"config-%d"}]`, i/group)
	return meta, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q},"name":%q,"namespace":%q},`+
		`"spec":{"clusters":[{"name":"m1"}],"propagateDeps":true,"resource":{"apiVersion":"apps/v1","kind":"Deployment","name":"web-%d"}}}`,
		api.DependenciesAnnotation, needs, meta.Key().Name, crowded, i)
}

// churn lets each of the first n waiting objects be claimed and released ten times.
func churn(p *partition, n int) {
	for round := range 10 {
		for i := range n {
			m := waiting(i)
			p.put(claim(m, policies.At(m.Key().Namespace, name("round", round)).Key()), workloadBody)
		}
		for i := range n {
			p.put(waiting(i), workloadBody)
		}
	}
}
