// Package settings defines every setting once, as a flag, and fills it from the command line,
// from a SWELL_ variable or from a config file, in that order.
package settings

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/app/rulefiles"
	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// Settings holds the values. Each method that ends in Flags defines one group of them.
type Settings struct {
	Kubeconfig, Context string
	Limits              kube.Limits

	// Shadow keeps the process from writing to the hub.
	Shadow bool

	DataDir string
	NATS    broker.Address
	Log     eventlog.Config

	// Kinds and Shards limit what a process works on. Empty is all.
	Kinds, Shards []string

	Bridge  Bridge
	Matcher Matcher
	Binder  Binder
	Courier Courier
	Gateway Gateway
	Agent   Agent
	Console Console
	Server  Server

	HTTPAddress string
	Profiling   bool
	LogLevel    slog.Level
	LogJSON     bool

	decisions *event.Settings
	rulesDir  string
}

// New returns the defaults.
func New() *Settings {
	s := &Settings{
		Log:     eventlog.Config{Prefix: eventlog.DefaultPrefix, Replicas: 1},
		Bridge:  Bridge{Retention: Retention{Age: 72 * time.Hour, Bytes: 8 << 30}},
		Matcher: Matcher{Parallel: runtime.GOMAXPROCS(0), Window: 128, CacheMiB: 32, RefreshRate: 10},
		Binder:  Binder{Namespaced: 32, ClusterScoped: 8, Kinds: map[string]int{}},
		Courier: Courier{
			WorkSyncs: 16, NamespaceSyncs: 1, StatusSyncs: 5, ClusterSyncs: 5,
			Limits: kube.Limits{Adaptive: true, Burst: 60}, BrakeShare: 0.2, BrakeFloor: 10,
			ProtectedKinds: api.DefaultProtectedKinds,
		},
		Gateway:     Gateway{Silence: 30 * time.Second},
		Agent:       Agent{KeyLifetime: 30 * 24 * time.Hour},
		HTTPAddress: "127.0.0.1:0",
		decisions:   event.DefaultSettings(),
	}
	if cache, err := os.UserCacheDir(); err == nil {
		s.DataDir = filepath.Join(cache, "swell")
	}
	return s
}

// HubFlags say where the hub is.
func (s *Settings) HubFlags(f *pflag.FlagSet) {
	f.StringVar(&s.Kubeconfig, "kubeconfig", "", "the hub's kubeconfig `file` (default: as kubectl finds it)")
	f.StringVar(&s.Context, "context", "", "the kubeconfig's `context` to use")
}

// ShadowFlags are for the services that talk to the hub.
func (s *Settings) ShadowFlags(f *pflag.FlagSet) {
	f.BoolVar(&s.Shadow, "shadow", false,
		"follow the hub and write nothing to it, so that read-only rights do; see swell diff")
}

// RateFlags cap the requests to the hub.
func (s *Settings) RateFlags(f *pflag.FlagSet) {
	f.Var(rate(&s.Limits.QPS), "kube-api-qps",
		"most requests a second to the hub, for each service (default: no cap, but 429s are obeyed)")
	f.Var(between(&s.Limits.Burst, 0, 1e6), "kube-api-burst",
		"requests that may go at once under --kube-api-qps (default: a second's worth)")
}

// DirFlags name the data folder.
func (s *Settings) DirFlags(f *pflag.FlagSet) {
	f.StringVar(&s.DataDir, "data-dir", s.DataDir, "the `folder` of the indexes and of the embedded NATS")
}

// NATSFlags say where the log is.
func (s *Settings) NATSFlags(f *pflag.FlagSet) {
	f.StringVar(&s.NATS.URL, "nats-url", "", "an external NATS: one `URL`, or several joined by commas")
	f.Var(checked(&s.Log.Prefix, eventlog.CheckPrefix), "nats-prefix",
		"starts the subjects and stream names of this hub")
	f.StringVar(&s.NATS.Token, "nats-token", "", "NATS's `token`; better given as SWELL_NATS_TOKEN")
	f.StringVar(&s.NATS.Credentials, "nats-creds", "", "a NATS credentials `file`")
	f.StringVar(&s.NATS.NKey, "nats-nkey", "", "a `file` with an nkey seed")
	f.StringVar(&s.NATS.CA, "nats-ca", "", "a `file` with the authority that signed NATS's certificate")
	f.StringVar(&s.NATS.Cert, "nats-cert", "", "a client certificate `file` for NATS")
	f.StringVar(&s.NATS.Key, "nats-key", "", "the key `file` of that certificate")
}

// ShapeFlags say how the log's work is divided.
func (s *Settings) ShapeFlags(f *pflag.FlagSet) {
	f.Var(between(&s.Log.Layout, 0, 256), "shard-count", fmt.Sprintf(
		"shards that namespaces are spread over (default: the log's own, or %d for a new log)",
		eventlog.DefaultShards))
	f.Var(dedicated(&s.Log.Dedicated), "dedicated-kinds",
		"kinds with partitions of their own, such as Deployment.apps (default: the log's own, or none for a new log)")
}

// ServiceFlags are those of every process that stays up.
func (s *Settings) ServiceFlags(f *pflag.FlagSet) {
	f.Var(names(&s.Kinds), "kinds", "work only on these dedicated kinds, or on the \"rest\"")
	f.Var(between(&s.Log.Replicas, 1, 5), "nats-replicas", "copies that NATS keeps of a new log")
	s.ProcessFlags(f)
}

// ProcessFlags are about a process's own probes, metrics and log.
func (s *Settings) ProcessFlags(f *pflag.FlagSet) {
	f.Var(checked(&s.HTTPAddress, checkAddress), "http-address",
		"where /livez, /healthz, /readyz and /metrics are served; port 0 takes a free one")
	f.BoolVar(&s.Profiling, "enable-pprof", false, "also serve /debug/pprof/")
	f.Var(level(&s.LogLevel), "log-level", "debug, info, warn or error")
	f.Var(format(&s.LogJSON), "log-format", "text or json")
}

// DecisionFlags affect what is decided. The bridge writes them to the log, where every reader finds them.
func (s *Settings) DecisionFlags(f *pflag.FlagSet) {
	d := s.decisions
	f.Var(patterns(&d.SkippedNamespaces), "skipped-propagating-namespaces",
		"namespaces whose objects no policy claims: regular expressions for the whole name, joined by commas")
	f.BoolVar(&d.Preemption, "preemption", d.GetPreemption(),
		"let a policy with preemption: Always take templates from a weaker one")
	f.BoolVar(&d.PropagateDeps, "propagate-deps", d.GetPropagateDeps(),
		"propagate the dependencies of workloads whose policy asks for it")
	f.BoolVar(&d.PriorityBasedScheduling, "priority-based-scheduling", d.GetPriorityBasedScheduling(),
		"give bindings their policy's schedulePriority")
	f.BoolVar(&d.WorkloadAffinity, "workload-affinity", d.GetWorkloadAffinity(),
		"give bindings their workload affinity groups")
	f.BoolVar(&d.MultiComponentWorkloads, "multi-component-workloads", d.GetMultiComponentWorkloads(),
		"give bindings components, where a rule names them")
	f.BoolVar(&d.ResourceQuotaEstimate, "resource-quota-estimate", d.GetResourceQuotaEstimate(),
		"give replica requirements their namespace and priority class")
	f.BoolVar(&d.Deliver, "deliver", d.GetDeliver(),
		"place templates and deliver them to member clusters, on a hub without Karmada")
	f.Var(templateStatus(&d.ScaledStatus), "template-status",
		"what a template's status counts: sum adds up the members' pods, and scaled gives progress against "+
			"its own replicas, as Helm and Flux need")
	f.BoolVar(&d.SyncAutoscaledReplicas, "sync-autoscaled-replicas", d.GetSyncAutoscaledReplicas(),
		"give a divided Deployment or StatefulSet at the hub the replicas that its members' autoscalers have chosen")
	f.StringVar(&s.rulesDir, "interpreter-rules", "", "a `folder` of ResourceInterpreterCustomization files")
}

// BridgeFlags are the bridge's own, beside DecisionFlags.
func (s *Settings) BridgeFlags(f *pflag.FlagSet) {
	f.Var(skippedAPIs(&s.Bridge.Skipped), "skipped-propagating-apis",
		"kinds that are not watched: GROUP, GROUP/VERSION, GROUP/VERSION/KIND,KIND or v1/KIND,KIND, "+
			"joined by semicolons")
	f.Var(duration(&s.Bridge.Retention.Age), "retention-age",
		"how far back the log reaches at least, size allowing; 0 for no limit")
	f.Var(size(&s.Bridge.Retention.Bytes), "retention-size", "what the log is kept under; 0 for no limit")
}

// MatcherFlags are the matcher's own.
func (s *Settings) MatcherFlags(f *pflag.FlagSet) {
	m := &s.Matcher
	f.Var(names(&s.Shards), "shards", "take only the partitions of these shards: numbers, or global")
	f.Var(between(&m.Parallel, 1, maxWorkers), "concurrent-resource-template-syncs",
		"partitions that are worked on at once")
	f.Var(between(&m.Window, 1, maxWorkers), "decision-window",
		"decisions outstanding for one kind in one partition; keep it above the binders' workers")
	f.Var(between(&m.CacheMiB, 1, 1<<20), "index-cache-mib", "memory for reading the indexes")
	f.Var(rate(&m.RefreshRate), "refresh-rate",
		"most refreshes a second of Karmada's unverified bindings, for each matcher; 0 for no cap")
	f.BoolVar(&m.NormalEvents, "normal-events", false, "raise a Kubernetes Event for each success too")
}

// BinderFlags are the binder's own.
func (s *Settings) BinderFlags(f *pflag.FlagSet) {
	b := &s.Binder
	f.Var(between(&b.Namespaced, 1, maxWorkers), "concurrent-resourcebinding-syncs",
		"namespaced templates that are written at once")
	f.Var(between(&b.ClusterScoped, 1, maxWorkers), "concurrent-clusterresourcebinding-syncs",
		"cluster-scoped templates that are written at once")
	f.Var(workers(b.Kinds), "concurrency", "gives a kind workers of its own, as in Deployment.apps=32,ConfigMap=4")
	s.statusFlag(f)
}

// statusFlag is the binder's and the agent's, and `swell up` has both.
func (s *Settings) statusFlag(f *pflag.FlagSet) {
	const name = "concurrent-status-syncs"
	if f.Lookup(name) == nil {
		f.Var(between(&s.Courier.StatusSyncs, 1, maxWorkers), name,
			"changes in each member that are reported at once, and statuses that a binder writes at once")
	}
}

// MemberFlags say how hard an agent drives its member, whether a courier runs it or it runs there.
func (s *Settings) MemberFlags(f *pflag.FlagSet) {
	c := &s.Courier
	f.Var(between(&c.WorkSyncs, 1, maxWorkers), "concurrent-work-syncs",
		"objects that are written at once in each member")
	f.Var(between(&c.NamespaceSyncs, 1, maxWorkers), "concurrent-namespace-syncs",
		"Namespaces that are written at once in each member")
	s.statusFlag(f)
	f.Var(between(&c.ClusterSyncs, 1, maxWorkers), "concurrent-cluster-syncs",
		"members that a courier resyncs, or writes the status of, at once; kinds that swell-agent lists at once")
	f.Var(fixedRate{rate(&c.Limits.QPS), &c.Limits}, "cluster-api-qps",
		"most requests a second to each member; 0 for no cap (default: the rate follows the member's 429s and latency)")
	f.Var(between(&c.Limits.Burst, 0, 1e6), "cluster-api-burst",
		"requests that may go at once under --cluster-api-qps")
}

// A fixedRate, once it is set, takes the place of the adaptive one.
type fixedRate struct {
	pflag.Value
	limits *kube.Limits
}

func (r fixedRate) Set(text string) error {
	r.limits.Adaptive = false
	return r.Value.Set(text)
}

// CourierFlags are the courier's own, and MemberFlags.
func (s *Settings) CourierFlags(f *pflag.FlagSet) {
	c := &s.Courier
	s.MemberFlags(f)
	f.Var(share(&c.BrakeShare), "removal-brake-share",
		"the share of a member's copies that may be removed in ten minutes without approval")
	f.Var(between(&c.BrakeFloor, 0, 1e9), "removal-brake-floor",
		"removals from a member in ten minutes that need no approval, whatever their share")
	f.Var(protected(&c.ProtectedKinds), "protected-kinds",
		"kinds that hold data, as Kind.group: a copy goes unasked only when its own template is deleted")
}

// Delivers reports whether --deliver is on.
func (s *Settings) Delivers() bool { return s.decisions.GetDeliver() }

// AllFlags defines every setting of the hub's side.
func (s *Settings) AllFlags(f *pflag.FlagSet) {
	for _, group := range []func(*pflag.FlagSet){
		s.HubFlags, s.ShadowFlags, s.DirFlags, s.NATSFlags, s.DecisionFlags, s.BridgeFlags, s.MatcherFlags,
		s.BinderFlags, s.CourierFlags, s.GatewayFlags, s.ConsoleFlags, s.RateFlags, s.ShapeFlags, s.ServiceFlags,
	} {
		group(f)
	}
}

// Decisions returns the settings of DecisionFlags, with the rule files read.
func (s *Settings) Decisions() (*event.Settings, error) {
	if s.rulesDir == "" {
		return s.decisions, nil
	}
	loaded, err := rulefiles.Load(s.rulesDir)
	if err != nil {
		return nil, fmt.Errorf("--interpreter-rules: %w", err)
	}
	s.decisions.Rules = nil
	for _, r := range loaded {
		spec, err := json.Marshal(r.Spec)
		if err != nil {
			return nil, fmt.Errorf("--interpreter-rules: %s: %w", r.Name, err)
		}
		s.decisions.Rules = append(s.decisions.Rules, &event.Rule{Name: r.Name, Spec: spec})
	}
	return s.decisions, nil
}
