package pages

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/fielddiff"
	"github.com/swell-io/swell/internal/query/inspect"
)

// objectView is for a template, a policy or a Cluster.
type objectView struct {
	*query.WhyResult
	// IsTemplate says that it can be propagated.
	IsTemplate bool
	// Copies has all of them, the worst first, and Detailed the first few.
	Copies, Detailed []inspect.Copy
	// NotIn groups the other members by the reason.
	NotIn []absence
	// Warnings are asked of the members in which it is unhealthy. Asking says that the next fetch will have them.
	Warnings query.Warnings
	Asking   bool
	// Worst is the copy that its health is about, if any.
	Worst *inspect.Copy
}

type absence struct {
	Why string
	// Clusters are the first few, and More counts the rest.
	Clusters []string
	More     int
}

const (
	mostDetailed, mostAbsent, mostRelated = 12, 12, 25
	// mostAsked members are asked for their Warning Events, and get askTime to answer.
	mostAsked, askTime = 3, 3 * time.Second
	// refreshHeader marks the script's fetches, for which nobody is waiting.
	refreshHeader = "Swell-Refresh"
)

func objectPage(ctx context.Context, f *Frame) (v objectView, err error) {
	r := query.WhyRequest{
		Object: f.object(), Cluster: f.Parameter("cluster"), At: f.at, Limit: mostRelated, Differences: true,
	}
	if v.WhyResult, err = f.querier.Why(ctx, r); err != nil {
		return v, err
	}
	f.Title, v.IsTemplate = v.Object.String(), api.IsTemplate(v.Object.Key().Kind)
	f.live(3)
	f.caution(nil, v.Incomplete)
	if v.Unready != "" {
		f.Cautions = append(f.Cautions, "Its partition is not up to date: "+v.Unready)
	}
	if v.Delivery == nil {
		return v, nil
	}
	if v.Delivery.Partial {
		f.Cautions = append(f.Cautions, "It has more members than one answer holds: `swell get work` lists them all.")
	}
	v.Copies, v.NotIn = slices.Clone(v.Delivery.Copies), groupAbsences(v.Delivery.NotIn)
	slices.SortStableFunc(v.Copies, func(a, b inspect.Copy) int {
		return cmp.Compare(a.Health.GetLevel().Rank(), b.Health.GetLevel().Rank())
	})
	v.Detailed = v.Copies[:min(len(v.Copies), mostDetailed)]
	if len(v.Copies) > 0 && v.Copies[0].Health.GetLevel().NeedsAttention() {
		v.Worst = &v.Copies[0]
	}
	v.askMembers(ctx, f)
	return v, nil
}

// askMembers keeps a member that is slow to answer from delaying the page: only the script's fetches ask.
func (v *objectView) askMembers(ctx context.Context, f *Frame) {
	r := query.WarningsRequest{Object: v.Object, Clusters: v.Delivery.Unhealthy(mostAsked)}
	if r.Clusters == nil || !f.IsNow() {
		return
	}
	if f.request.Header.Get(refreshHeader) == "" {
		v.Asking, f.RefreshAtOnce = true, true
		return
	}
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	var err error
	if v.Warnings, err = f.querier.Warnings(ctx, r); err != nil {
		v.Warnings.Unasked = map[string]string{strings.Join(r.Clusters, ", "): err.Error()}
	}
	const mostShown = 8
	v.Warnings.Items = v.Warnings.Items[:min(len(v.Warnings.Items), mostShown)]
}

func groupAbsences(all []inspect.Absence) (groups []absence) {
	for _, a := range all {
		i := slices.IndexFunc(groups, func(g absence) bool { return g.Why == a.Why })
		if i < 0 && len(groups) == mostAbsent {
			i, a.Why = len(groups)-1, "for various reasons"
			groups[i].Why = a.Why
		} else if i < 0 {
			i, groups = len(groups), append(groups, absence{Why: a.Why})
		}
		if len(groups[i].Clusters) < mostAbsent {
			groups[i].Clusters = append(groups[i].Clusters, a.Cluster)
		} else {
			groups[i].More++
		}
	}
	return groups
}

// Before returns the position before the last change.
func (v objectView) Before() string { return strconv.FormatUint(v.Cause.Position-1, 10) }

// ShownLabels leaves out those that only record a claim.
func (v objectView) ShownLabels() (labels []string) {
	for _, key := range slices.Sorted(maps.Keys(v.Labels)) {
		if !fielddiff.Bookkeeping(string(jsontext.Pointer("/metadata/labels").AppendToken(key))) {
			labels = append(labels, key+"="+v.Labels[key])
		}
	}
	return labels
}

// Applies counts the copies that an override policy changes.
func (v objectView) Applies(policy inspect.Name) (n int) {
	for _, c := range v.Copies {
		if slices.ContainsFunc(c.Overrides, func(o inspect.Override) bool { return o.Policy == policy }) {
			n++
		}
	}
	return n
}

type logsView struct {
	Object inspect.Name
	Lines  []query.LogLine
	// Command follows the same logs in a terminal.
	Command string
}

func logsPage(ctx context.Context, f *Frame) (v logsView, err error) {
	why, err := f.querier.Why(ctx, query.WhyRequest{Object: f.object(), Limit: 1})
	if err != nil {
		return v, err
	}
	v.Object, f.Title = why.Object, "Logs of "+why.Object.String()
	if !f.IsNow() {
		return v, errors.New("logs are never stored, so only a running engine has them, and only for the present")
	}
	r := query.LogsRequest{
		Object: f.object(), Clusters: f.parameters["cluster"], Container: f.Parameter("container"),
		Previous: f.Parameter("previous") != "", Tail: new(int64(100)),
	}
	words := []string{"swell", "logs", v.Object.Short(), "-n", f.Namespace, "-f"}
	for _, cluster := range r.Clusters {
		words = append(words, "--cluster", cluster)
	}
	v.Command = shellescape.QuoteCommand(words)
	err = f.querier.Logs(ctx, r, func(line query.LogLine) error {
		v.Lines = append(v.Lines, line)
		return nil
	})
	// Several pods are read at once.
	slices.SortStableFunc(v.Lines, func(a, b query.LogLine) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Pod, b.Pod))
	})
	return v, err
}

// Starts reports whether a line is the first of its pod.
func (v logsView) Starts(i int) bool {
	return i == 0 || v.Lines[i].Cluster != v.Lines[i-1].Cluster || v.Lines[i].Pod != v.Lines[i-1].Pod
}
