// Package core is Swell's one decision procedure. Live running, replay, why and plan all call it.
//
// Apply records an event in the index and says what it made dirty. Decide says, for one key, what
// should be and why. Diff turns that into the conditional writes that get there.
// Where Swell delivers, Works gives the work for the members, and Status the status to write.
//
// The core reads no clock, network, random source or map order, so a verdict depends only on the
// events applied so far; even the time is an event. When to decide a dirty key is the caller's business.
// The rules are in the stages (claim, bind, depend, delivery). The core fetches what they read and runs them in order.
package core

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/engine/rollout"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/engine/delivery"
	"github.com/swell-io/swell/internal/engine/index"
	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/selector"
)

// A Core decides for one partition. It is for one goroutine.
type Core struct {
	Index     *index.Index
	Partition event.Partition

	// supposed says that the index holds what no hub has. Nothing is then held back, or asked of the hub.
	supposed bool

	// The rest is derived from the index and only saves work.
	catalog   *event.Catalog
	resources map[object.Kind]*event.Resource
	skipped   []*regexp.Regexp
	rules     *interpret.Rulebook // Nil until needed.
	policies  *lru.Cache[object.Key, *selector.Policy]
	// fresh holds small bindings that have just changed, as their templates are decided next.
	fresh *lru.Cache[object.Key, *api.Binding]
	// results holds what built-in rules said lately, as a template is decided before and after each write.
	// sizes holds the same as bindings have it, which spares the encoding.
	results *lru.Cache[interpretation, interpret.Result]
	sizes   *lru.Cache[interpretation, *api.Binding]

	// These are nil until needed.
	clusters      *clusters
	ledger        *capacity.Ledger
	taintPolicies *[]api.TaintPolicySpec
	triggers      map[object.Key]time.Time
	stagePolicies map[string][]*rollout.Policy
	anyStaged     *bool
	// ordering is set while a template's dependencies are planned, to see whether it has to wait for them.
	ordering bool

	overrides  *lru.Cache[object.Key, *render.Policy]
	placements *lru.Cache[string, *api.Placement]
	renders    *delivery.Cache
	rollouts   *lru.Cache[object.Key, *api.Rollout]
	snapshots  *lru.Cache[string, *rollout.Snapshot] // By the fingerprints of what they were made from.
}

// These bound what a partition keeps in memory.
const (
	policyCache = 1024
	recentCache = 256
	smallBody   = 4 << 10
)

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // Only a size below one fails.
	return cache
}

// New returns a core that goes on from what kv holds.
func New(kv index.KV, partition event.Partition) (*Core, error) {
	x, err := index.Open(kv)
	if err != nil {
		return nil, err
	}
	c := &Core{
		Index: x, Partition: partition,
		policies:   newCache[object.Key, *selector.Policy](policyCache),
		fresh:      newCache[object.Key, *api.Binding](recentCache),
		results:    newCache[interpretation, interpret.Result](recentCache),
		sizes:      newCache[interpretation, *api.Binding](recentCache),
		overrides:  newCache[object.Key, *render.Policy](policyCache),
		placements: newCache[string, *api.Placement](recentCache),
		renders:    delivery.NewCache(),
		rollouts:   newCache[object.Key, *api.Rollout](recentCache),
		snapshots:  newCache[string, *rollout.Snapshot](policyCache),
	}
	c.adopt(x.Catalog())
	return c, x.Err()
}

func (c *Core) adopt(catalog *event.Catalog) {
	c.catalog, c.rules, c.skipped = catalog, nil, nil
	c.resources = map[object.Kind]*event.Resource{}
	for _, r := range catalog.GetResources() {
		c.resources[r.Kind()] = r
	}
	for _, pattern := range catalog.GetSettings().GetSkippedNamespaces() {
		// The bridge logs only patterns that compile.
		if re, err := regexp.Compile("^(?:" + pattern + ")$"); err == nil {
			c.skipped = append(c.skipped, re)
		}
	}
}

// Position returns the position of the last event applied.
func (c *Core) Position() uint64 { return c.Index.Cursor().GetPosition() }

// Catalog returns the hub's kinds and the settings; nil before the log has told them.
func (c *Core) Catalog() *event.Catalog { return c.catalog }

func (c *Core) settings() *event.Settings { return c.catalog.GetSettings() }

// Resource returns a kind's entry in the catalog, or nil.
func (c *Core) Resource(kind object.Kind) *event.Resource { return c.resources[kind] }

// Known reports whether the index holds every object of a kind, so that absence means something.
func (c *Core) Known(kind object.Kind) bool {
	if !c.resources[kind].Served() {
		return c.catalog != nil && !slices.Contains(c.catalog.GetFailedGroups(), kind.Group)
	}
	return c.Index.Progress(kind).GetPhase() == index.Progress_PHASE_KNOWN
}

// Blocker says what keeps the partition from deciding anything; "" if nothing does.
// Nothing is marked dirty when a blocker clears, so keep what was dirty until then.
func (c *Core) Blocker() string {
	if c.catalog == nil {
		return "the bridge has not logged the hub's kinds"
	}
	home := api.Scopes[0]
	if c.Partition.Shard == event.Global {
		home = api.Scopes[1]
	}
	for _, kind := range append([]object.Kind{home.Policy, api.ClusterPropagationPolicy, home.Binding}, ruleKinds...) {
		if !api.IsRule(kind) && !c.resources[kind].Served() {
			return "the hub does not serve " + kind.String()
		}
		if !c.Known(kind) {
			return c.unknown(kind)
		}
	}
	if !c.Delivers() {
		return ""
	}
	if !c.resources[api.Cluster].Watched() {
		return "the hub does not serve Swell's " + api.Cluster.String()
	}
	for _, kind := range []object.Kind{api.Cluster, home.Override, api.ClusterOverridePolicy} {
		if !c.Known(kind) {
			return c.unknown(kind)
		}
	}
	// A hub may lack these CRDs, and then stages nothing.
	for _, kind := range []object.Kind{home.RolloutPolicy, api.ClusterRolloutPolicy, home.Rollout, home.Snapshot} {
		if c.resources[kind].Watched() && !c.Known(kind) {
			return c.unknown(kind)
		}
	}
	return ""
}

// unknown says why a kind is not known.
func (c *Core) unknown(kind object.Kind) string {
	if problem := c.Index.Progress(kind).GetError(); problem != "" {
		return kind.String() + " cannot be read: " + problem
	}
	return kind.String() + " has not been listed yet"
}

// Policy returns a policy of either scope, or nil.
func (c *Core) Policy(key object.Key) *selector.Policy {
	if p, ok := c.policies.Get(key); ok {
		return p
	}
	record := c.Index.Record(key)
	if record == nil {
		return nil
	}
	p := c.compile(record.GetMeta(), c.Index.Body(key))
	c.policies.Add(key, p)
	return p
}

// Binding returns a binding of either scope; nil if there is none.
func (c *Core) Binding(key object.Key) (*api.Binding, error) {
	record := c.Index.Record(key)
	if record == nil {
		return nil, nil // Absence is no error.
	}
	return api.ParseBinding(record.GetMeta(), c.Index.Body(key))
}

// skipReason says why no policy may claim a template; "" if one may.
func (c *Core) skipReason(template *object.Meta) string {
	key := template.Key()
	switch why := c.skipNamespace(key.Namespace); {
	case c.resources[key.Kind].GetSkipped():
		return "its kind is skipped"
	case why != "":
		return why
	case api.IsSwellsOwn(key), key == apiServerAuthentication, template.GetLabels()[api.SnapshotLabel] != "":
		return "it belongs to the hub itself"
	}
	if owner := template.GetLabels()[api.ClaimedByLabel]; owner != "" {
		return "it is claimed by " + owner
	}
	return ""
}

// SkipsNamespace reports whether no policy may claim anything in a namespace.
func (c *Core) SkipsNamespace(ns string) bool { return c.skipNamespace(ns) != "" }

func (c *Core) skipNamespace(ns string) string {
	switch {
	case ns == "karmada-system", ns == "karmada-cluster", strings.HasPrefix(ns, "karmada-es-"):
		return "its namespace is reserved for Karmada"
	case slices.ContainsFunc(c.skipped, func(re *regexp.Regexp) bool { return re.MatchString(ns) }):
		return "its namespace is skipped (--skipped-propagating-namespaces)"
	}
	return ""
}

var apiServerAuthentication = object.Key{
	Kind: object.Kind{Kind: "ConfigMap"}, Namespace: "kube-system", Name: "extension-apiserver-authentication",
}
