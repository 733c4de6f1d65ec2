package debug

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/engine/delivery"
	enginestatus "github.com/swell-io/swell/internal/engine/status"
	"github.com/swell-io/swell/internal/query/inspect"
)

const none = "<none>"

// A table is the answer of get.
type table struct {
	inspect.Selection
	items []inspect.Item
	now   time.Time
}

type column struct {
	header string
	wide   bool
	cell   func(inspect.Item) string
}

// columns adds the health and its reason where those were asked about, and otherwise under -o wide.
func (t table) columns() []column {
	columns, wide := t.stateColumns(), t.Health == nil
	if t.Set == inspect.WaitingTemplates || t.Set == inspect.Work && wide {
		return columns
	}
	if t.Set != inspect.Work {
		columns = append(columns, column{"Health", wide, func(i inspect.Item) string {
			return string(i.Health.GetLevel())
		}})
	}
	if wide {
		return columns
	}
	return append(columns, column{"Why", false, func(i inspect.Item) string { return i.Health.Sentence() }})
}

func (t table) stateColumns() []column {
	name := column{"Name", false, func(i inspect.Item) string { return i.Object.Short() }}
	state := column{"State", false, func(i inspect.Item) string { return string(i.State) }}
	policy := column{"Policy", false, func(i inspect.Item) string { return i.Policy.Short() }}
	age := column{"Age", false, t.age}
	reason := column{"Reason", t.Set != inspect.WaitingTemplates, func(i inspect.Item) string { return i.Reason }}
	switch t.Set {
	case inspect.WaitingTemplates:
		return []column{name, state, age, reason}
	case inspect.Bindings:
		return []column{
			name, {"Template", false, func(i inspect.Item) string { return i.Template.Short() }}, state, policy,
			{"Replicas", false, func(i inspect.Item) string { return strconv.Itoa(int(i.Replicas)) }},
			{"Clusters", false, func(i inspect.Item) string { return strings.Join(i.Clusters, ",") }}, age, reason,
		}
	case inspect.Policies:
		return []column{
			name, state, {"Priority", false, func(i inspect.Item) string { return number(i.Priority) }},
			{"Holds", false, func(i inspect.Item) string { return number(i.Holds) }}, age,
			{"Problems", false, problems},
		}
	case inspect.Work:
		return []column{
			name, {"Cluster", false, func(i inspect.Item) string { return i.Copy.Cluster }},
			{"State", false, func(i inspect.Item) string { return string(i.Copy.State) }},
			{"Replicas", false, func(i inspect.Item) string { return number(i.Copy.Replicas) }},
			{"Health", false, reportedHealth}, {"Overrides", true, overrides}, {"Policy", true, policy.cell},
			{"Age", true, t.age}, {"Problem", false, t.copyProblem},
		}
	case inspect.Clusters:
		return []column{
			{"Name", false, func(i inspect.Item) string { return i.Object.Name }}, state,
			{"Bindings", false, func(i inspect.Item) string { return number(&i.Member.Bindings) }},
			{"Copies", false, func(i inspect.Item) string { return number(&i.Member.Copies) }},
			{"Provider", true, func(i inspect.Item) string { return i.Member.Provider }},
			{"Region", true, func(i inspect.Item) string { return i.Member.Region }},
			{"Zones", true, func(i inspect.Item) string { return strings.Join(i.Member.Zones, ",") }},
			{"Taints", true, func(i inspect.Item) string { return strings.Join(i.Member.Taints, ",") }},
			age, {"Problem", false, t.memberProblem},
		}
	default:
		binding := column{"Binding", true, func(i inspect.Item) string { return i.Binding.Name }}
		return []column{name, state, policy, age, binding, reason}
	}
}

// age is empty for the work of a template that was deleted.
func (t table) age(i inspect.Item) string {
	if i.Created.IsZero() {
		return ""
	}
	return duration.HumanDuration(t.now.Sub(i.Created))
}

func reportedHealth(work inspect.Item) string {
	switch {
	case !work.Copy.UnknownSince.IsZero():
		return enginestatus.Unknown
	case work.Copy.Member == nil:
		return ""
	}
	return work.Copy.Member.Health
}

func overrides(work inspect.Item) string {
	name := func(o inspect.Override) string { return o.Policy.Short() }
	return strings.Join(describe(work.Copy.Overrides, 0, 0, name), ",")
}

func (t table) copyProblem(work inspect.Item) string {
	if work.Copy.State == delivery.Applied {
		return ""
	}
	return t.withSilence(work.Copy.Reason, work.Copy.UnknownSince)
}

func (t table) memberProblem(cluster inspect.Item) string {
	return t.withSilence(cluster.Member.Problem, cluster.Member.UnreachableSince)
}

// withSilence begins a problem with the time for which its member has not answered, if it has not.
func (t table) withSilence(problem string, since time.Time) string {
	if since.IsZero() {
		return problem
	}
	return "no answer for " + ageAt(t.now, since) + "; " + problem
}

// ageAt allows for a clock that is behind the courier's.
func ageAt(now, since time.Time) string { return duration.HumanDuration(max(now.Sub(since), 0)) }

func number[N int | int32](n *N) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(int(*n))
}

func problems(policy inspect.Item) string {
	if policy.State == inspect.Active {
		return strings.Join(policy.Flaws, "; ")
	}
	return strings.Join(slices.Concat([]string{policy.Reason}, policy.Flaws), "; ")
}

func (t table) print(w io.Writer, options printers.PrintOptions) error {
	options.WithNamespace = t.Namespace == "" && t.Set != inspect.Clusters
	columns, printed := t.columns(), &metav1.Table{}
	for _, c := range columns {
		definition := metav1.TableColumnDefinition{Name: c.header}
		if c.wide {
			definition.Priority = 1
		}
		printed.ColumnDefinitions = append(printed.ColumnDefinitions, definition)
	}
	for _, item := range t.items {
		row := metav1.TableRow{Object: runtime.RawExtension{Object: outline(item)}}
		for _, c := range columns {
			row.Cells = append(row.Cells, cmp.Or(plaintext.Line(c.cell(item)), none))
		}
		printed.Rows = append(printed.Rows, row)
	}
	return printers.NewTablePrinter(options).PrintObj(printed, w)
}
