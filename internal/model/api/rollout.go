package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/object"
)

// RolloutFormat is the version of a rollout's status and of a snapshot.
const RolloutFormat = 1

// A Rollout is a StagedRollout or a ClusterStagedRollout. It has all the state of one workload's rollouts, or of those
// of the templates that go together.
type Rollout struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   RolloutSpec   `json:"spec"`
	Status RolloutStatus `json:"status"`
}

// ParseRollout reads one, from the log or from the hub.
func ParseRollout(body []byte) (*Rollout, error) {
	r := &Rollout{}
	if err := json.Unmarshal(body, r); err != nil {
		return nil, fmt.Errorf("its rollout cannot be read: %w", err)
	}
	if r.Status.Format > RolloutFormat {
		return nil, fmt.Errorf("its rollout has format %d, and this Swell reads up to %d: upgrade Swell",
			r.Status.Format, RolloutFormat)
	}
	return r, nil
}

// Key returns the rollout's own.
func (r *Rollout) Key() object.Key {
	return object.Key{Kind: ScopeOf(r.Namespace).Rollout, Namespace: r.Namespace, Name: r.Name}
}

// RolloutSpec is what `swell rollout` asks for.
type RolloutSpec struct {
	// Paused keeps further members from getting the revision. Those that have it are still judged.
	Paused bool `json:"paused,omitzero"`
	// Request is carried out once.
	Request *RolloutRequest `json:"request,omitzero"`
}

// A RolloutVerb is what a request asks for.
// +kubebuilder:validation:Enum=Promote;PromoteFull;Retry;Abort;Undo
type RolloutVerb string

// The verbs.
const (
	// Promote approves a stage, and PromoteFull sends the revision to all members at once.
	Promote     RolloutVerb = "Promote"
	PromoteFull RolloutVerb = "PromoteFull"
	// Retry goes on with a revision that was halted or rolled back.
	Retry RolloutVerb = "Retry"
	// Abort takes the members back to the stable revision, and Undo to an earlier one.
	Abort RolloutVerb = "Abort"
	Undo  RolloutVerb = "Undo"
)

// A RolloutRequest is one command.
type RolloutRequest struct {
	// ID tells it from the one before.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	ID string `json:"id"`
	// +required
	Verb RolloutVerb `json:"verb"`
	// Revision is the newest that its sender has seen. It is refused if there is a newer one.
	// +required
	Revision int64 `json:"revision"`
	// Stage is the one to approve.
	// +kubebuilder:validation:MaxLength=63
	Stage string `json:"stage,omitzero"`
	// To is the revision to undo to. Zero stands for the one before.
	To int64 `json:"to,omitzero"`
}

// A RolloutPhase says how the newest revision stands. Package rollout has the transitions.
type RolloutPhase string

// The phases. A rollout that has no revision yet has none.
const (
	Progressing RolloutPhase = "Progressing"
	Complete    RolloutPhase = "Complete"
	Halted      RolloutPhase = "Halted"
	RolledBack  RolloutPhase = "RolledBack"
	// Superseded is only in the history, for a revision that a newer one has overtaken.
	Superseded RolloutPhase = "Superseded"
)

// RolloutStatus is written by Swell alone.
type RolloutStatus struct {
	Format int32 `json:"format,omitzero"`
	// Policy names the policy that it follows.
	Policy string       `json:"policy,omitzero"`
	Phase  RolloutPhase `json:"phase,omitzero"`
	// Message says what it waits for, or why it has stopped.
	Message string `json:"message,omitzero"`
	// Blocked says why its policy cannot work. No further member gets a revision meanwhile.
	Blocked string `json:"blocked,omitzero"`
	// Recording says that there is a newer edit, which is about to become a revision.
	Recording bool `json:"recording,omitzero"`
	// Revision is the newest, and Stable the last that all members were given. Zero stands for none.
	Revision int64 `json:"revision,omitzero"`
	Stable   int64 `json:"stable,omitzero"`
	// ObservedRequest is the ID of the last request, and Refusal why that was not carried out.
	ObservedRequest string `json:"observedRequest,omitzero"`
	Refusal         string `json:"refusal,omitzero"`
	// Stages are the policy's, for the newest revision.
	Stages []StageStatus `json:"stages,omitempty"`
	// History has the revisions, from the oldest to the newest.
	History []Revision `json:"history,omitempty"`
}

// Underway reports whether the members' revisions differ by stage. Otherwise all have the stable one.
func (s *RolloutStatus) Underway() bool { return s.Phase == Progressing || s.Phase == Halted }

// Find returns the revision of that number; nil if there is none.
func (s *RolloutStatus) Find(number int64) *Revision {
	if i := slices.IndexFunc(s.History, func(r Revision) bool { return r.Number == number }); i >= 0 {
		return &s.History[i]
	}
	return nil
}

// InUse returns the revisions that members have, may get, or may go back to.
func (s *RolloutStatus) InUse() (revisions []*Revision) {
	used := map[int64]bool{s.Revision: true, s.Stable: true}
	for _, stage := range s.Stages {
		for _, m := range stage.Members {
			used[m.Revision] = true
		}
	}
	for i := range s.History {
		if used[s.History[i].Number] {
			revisions = append(revisions, &s.History[i])
		}
	}
	return revisions
}

// A StagePhase says how far a stage has come.
type StagePhase string

// The phases, in order.
const (
	StagePending          StagePhase = "Pending"
	StageAwaitingApproval StagePhase = "AwaitingApproval"
	StageUpdating         StagePhase = "Updating"
	StageSoaking          StagePhase = "Soaking"
	StagePassed           StagePhase = "Passed"
)

// StageStatus is one stage of the newest revision.
type StageStatus struct {
	Name     string     `json:"name"`
	Phase    StagePhase `json:"phase"`
	Approved bool       `json:"approved,omitzero"`
	// Members are those that should have any of the workloads.
	Members []RolloutMember `json:"members,omitempty"`
}

// A MemberPhase says how a member stands with the newest revision.
type MemberPhase string

// The phases.
const (
	MemberWaiting     MemberPhase = "Waiting"
	MemberUpdating    MemberPhase = "Updating"
	MemberHealthy     MemberPhase = "Healthy"
	MemberUnhealthy   MemberPhase = "Unhealthy"
	MemberUnreachable MemberPhase = "Unreachable"
	MemberPassedOver  MemberPhase = "PassedOver"
	MemberFailed      MemberPhase = "Failed"
)

// A RolloutMember is one member of a stage.
type RolloutMember struct {
	Name string `json:"name"`
	// Revision is the one that it is to run. With none, it keeps what it has.
	Revision int64       `json:"revision,omitzero"`
	Phase    MemberPhase `json:"phase"`
	Message  string      `json:"message,omitzero"`
	// Since is when it entered its phase, and Began when its progress deadline began.
	Since *metav1.Time `json:"since,omitzero"`
	Began *metav1.Time `json:"began,omitzero"`
	// Replicas is what it was to run then. A change of that begins the deadline anew.
	Replicas int32 `json:"replicas,omitzero"`
}

// A Revision is one version of all that shapes a rollout's copies.
type Revision struct {
	Number  int64        `json:"number"`
	Created *metav1.Time `json:"created,omitzero"`
	// Outcome is the phase that it has or, for an earlier one, that it ended in.
	Outcome RolloutPhase    `json:"outcome,omitzero"`
	Objects []RevisedObject `json:"objects"`
}

// Object returns a template's entry; nil if it has none, or if there is no revision.
func (r *Revision) Object(name ObjectName) *RevisedObject {
	if r == nil {
		return nil
	}
	if i := slices.IndexFunc(r.Objects, func(o RevisedObject) bool { return o.Name == name }); i >= 0 {
		return &r.Objects[i]
	}
	return nil
}

// An ObjectName is KIND.GROUP/NAME, of a template in the rollout's namespace.
type ObjectName string

// NameOf returns a template's.
func NameOf(key object.Key) ObjectName { return ObjectName(key.Kind.String() + "/" + key.Name) }

// In undoes NameOf.
func (n ObjectName) In(namespace string) object.Key {
	kind, name, _ := strings.Cut(string(n), "/")
	return object.Key{Kind: schema.ParseGroupKind(kind), Namespace: namespace, Name: name}
}

// A RevisedObject is one template in a revision.
type RevisedObject struct {
	Name ObjectName `json:"name"`
	// Snapshot is the number of the revision that first had this content, and so names its snapshot.
	Snapshot int64 `json:"snapshot"`
	// Digest is that of the template when it was last seen with this content.
	Digest string `json:"digest,omitzero"`
	// Dependency says that it is here only because another object needs it.
	Dependency bool         `json:"dependency,omitzero"`
	Needs      []ObjectName `json:"needs,omitempty"`
	// Restart is the number of the last revision that changed one of its ConfigMaps or Secrets.
	Restart int64 `json:"restart,omitzero"`
}

// SnapshotSpec is one template and its override policies, as they were. It is never changed.
type SnapshotSpec struct {
	Format int32 `json:"format"`
	// Rollout names the rollout that it is for.
	Rollout   string         `json:"rollout"`
	Template  StoredObject   `json:"template"`
	Overrides []StoredObject `json:"overrides,omitempty"`
	// Secret names the Secret that has them whole. It is set where they have content that must stay out of the log.
	Secret string `json:"secret,omitzero"`
}

// A StoredObject is an object as the log had it.
type StoredObject struct {
	Name       ObjectName `json:"name"`
	UID        string     `json:"uid"`
	Digest     string     `json:"digest"`
	Generation int64      `json:"generation,omitzero"`
	// Options are the template's annotations that say how its copies are written.
	Options map[string]string `json:"options,omitempty"`
	// Object is missing for a large one.
	// +kubebuilder:pruning:PreserveUnknownFields
	Object *runtime.RawExtension `json:"object,omitzero"`
}

// Body returns the object's JSON; nil if it is missing.
func (o *StoredObject) Body() []byte {
	if o.Object == nil {
		return nil
	}
	return o.Object.Raw
}

// SnapshotNamespace returns where the Secrets of the snapshots of a namespace are. Those of cluster-scoped templates
// have none of their own.
func SnapshotNamespace(namespace string) string { return cmp.Or(namespace, metav1.NamespaceSystem) }
