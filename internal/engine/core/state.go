package core

// A State is a TemplateState, a PolicyState or a ClusterState. Each verdict derives it anew, so any state may
// follow any other of its type. Copies have package delivery's.
type State interface {
	// String returns the word that commands print.
	String() string
	// Pending reports whether the object waits for something that is expected to come.
	Pending() bool
	// Failing reports whether it stays as it is until someone mends the cause.
	Failing() bool

	// These return the states of the same type for which Pending and Failing hold.
	awaiting() State
	failed() State
}

// A TemplateState is how far a template is propagated.
type TemplateState string

// The states of a template.
const (
	// Bound has a binding, through a policy or as a dependency.
	Bound TemplateState = "bound"
	// Waiting has no claim and no workload that needs it.
	Waiting TemplateState = "waiting"
	// Pending waits for something that is expected to come.
	Pending TemplateState = "pending"
	// Failing cannot be bound, refreshed or delivered until someone mends the cause.
	Failing TemplateState = "failing"
	// Skipped is never propagated.
	Skipped TemplateState = "skipped"
	// Absent does not exist.
	Absent TemplateState = "absent"
)

func (s TemplateState) String() string { return string(s) }

// Pending implements State.
func (s TemplateState) Pending() bool { return s == Pending }

// Failing implements State.
func (s TemplateState) Failing() bool { return s == Failing }

func (TemplateState) awaiting() State { return Pending }
func (TemplateState) failed() State   { return Failing }

// A PolicyState says whether a policy is in force.
type PolicyState string

// The states of a policy.
const (
	// PolicyActive claims, or overrides, what it selects.
	PolicyActive PolicyState = "active"
	// PolicyPending is being deleted, or cannot be judged until the bridge has logged more.
	PolicyPending PolicyState = "pending"
	// PolicyFailing is not valid.
	PolicyFailing PolicyState = "failing"
	// PolicyAbsent does not exist.
	PolicyAbsent PolicyState = "absent"
)

func (s PolicyState) String() string { return string(s) }

// Pending implements State.
func (s PolicyState) Pending() bool { return s == PolicyPending }

// Failing implements State.
func (s PolicyState) Failing() bool { return s == PolicyFailing }

func (PolicyState) awaiting() State { return PolicyPending }
func (PolicyState) failed() State   { return PolicyFailing }

// A ClusterState says whether a member gets work.
type ClusterState string

// The states of a Cluster. Their values are released, and keep the older word for a resync.
const (
	// ClusterReady answers, and its copies are known.
	ClusterReady ClusterState = "ready"
	// ClusterResyncing is having its copies listed.
	ClusterResyncing ClusterState = "surveying"
	// ClusterUnreachable does not answer.
	ClusterUnreachable ClusterState = "unreachable"
	// ClusterUnreported has no courier, or one that has yet to report on it.
	ClusterUnreported ClusterState = "unsurveyed"
	// ClusterLeaving is being deleted.
	ClusterLeaving ClusterState = "leaving"
	// ClusterFailing cannot be read.
	ClusterFailing ClusterState = "failing"
	// ClusterAbsent has not joined.
	ClusterAbsent ClusterState = "absent"
)

func (s ClusterState) String() string { return string(s) }

// Pending implements State. It is never so: a member's state is shown apart from those of pending objects.
func (ClusterState) Pending() bool { return false }

// Failing implements State.
func (s ClusterState) Failing() bool { return s == ClusterFailing }

func (ClusterState) awaiting() State { return ClusterUnreported }
func (ClusterState) failed() State   { return ClusterFailing }
