package delivery

import (
	"time"

	"github.com/swell-io/swell/internal/engine/failover"
	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/fleet"
	"github.com/swell-io/swell/internal/model/object"
)

// Input is all that Plan reads. Plan changes none of it but the Cache.
type Input struct {
	Key      object.Key
	Template Template
	Bindings Bindings
	// Placement is nil where Swell does not place the binding.
	Placement *Placement
	// Staging is nil unless a rollout has a say in the template.
	Staging Staging
	// Members are in order of name.
	Members []Member
	Fleet   *failover.Fleet
	// Copies has what is known of the template in each listed member, by the member's name.
	Copies map[string]*fleet.Copy
	// Now is the time of the last tick.
	Now time.Time
	// AssumeHealthy takes every applied copy for healthy, since a simulated member runs no pods.
	AssumeHealthy bool

	// Settings and Resource, the template's kind, are the catalog's.
	Settings *event.Settings
	Resource *event.Resource

	// Rules is nil unless the template exists.
	Rules  *interpret.DeliveryRules
	Lookup Lookup
	Cache  *Cache
}

// Presence says whether a template exists.
type Presence int

const (
	// Present is in the index.
	Present Presence = iota
	// Deleted is known not to exist.
	Deleted
	// Unlisted is of a kind that the bridge has yet to list, or cannot.
	Unlisted
	// Unwatched is of a kind that Swell skips, or that the hub may serve again.
	Unwatched
	// Unserved is of a kind that the hub does not know, and has no binding either.
	Unserved
)

// Template is the object at the hub that the copies are made from.
type Template struct {
	Presence Presence
	// Subject assumes that the template is as the index has it, or absent.
	Subject *event.Assumption
	// CRD is set for a custom kind.
	CRD *object.Ref

	// These are for a template that is present. Body is empty if it is too large for the log.
	Meta *object.Meta
	Body []byte
	// Policy is the one that claims it; nil for none.
	Policy *object.Meta
	// Everywhere is set for a Namespace that goes to all members without a policy.
	Everywhere bool
	// Abandoned says that if it has no binding, it will get none.
	Abandoned bool
	// ShowsStatus says that Swell has written its status.
	ShowsStatus bool

	// These are for a template that is not present. Absence says why, in a clause, and Causes prove a deletion.
	Absence string
	Causes  []*event.Assumption
	// DefinesUnknownKind is set for a deleted CRD whose kind the log has never known.
	DefinesUnknownKind bool
}

// Bindings are those of one template.
type Bindings struct {
	// Current is the binding at the hub, unless that is on its way out. Desired is what it is to become.
	// Either is nil for none.
	Current, Desired *api.Binding
	// Old are being deleted at the hub, or are about to be.
	Old []*api.Binding
}

// A Member is one cluster.
type Member struct {
	Cluster *api.Member
	// Meta is that of the Cluster object.
	Meta *object.Meta
	// State is nil until a courier has reported on the cluster.
	State *fleet.Member
	// Purging says that the cluster is leaving, and that its copies are to be removed first.
	Purging bool
}

// Lookup fetches the inputs that cost something, and that most plans do not need.
type Lookup interface {
	// Overrides returns the override policies that select the template, in the order in which they apply.
	Overrides() []*render.Policy
	// Shares returns, by cluster, the share of the replicas that the desired binding gives it.
	Shares() map[string]*event.RenderSpec
	// Dependencies returns what a binding declares that it needs.
	Dependencies(*api.Binding) []*event.Prerequisite
	// Dependents returns some of the workloads that need the template.
	Dependents() []*event.Prerequisite
	// Requirers returns some of the bindings that need it.
	Requirers() []*api.Binding
	// Answer returns a webhook's last answer about the template, or nil.
	Answer(operation string) *event.Answer
	// HasHeldObjects reports, for a CRD, whether the removal of any of its objects from a cluster is held.
	HasHeldObjects(cluster string) bool
	// NamespaceTerminating reports whether the log has shown that the template's namespace is being deleted.
	NamespaceTerminating() bool
	// NoBinding returns the assumption that the template has no binding.
	NoBinding() *event.Assumption
}
