// Package doctor checks a hub, its NATS and its members, and names each problem with its remedy.
//
// It leaves nothing behind. It reads and makes dry runs, and its only writes are package preflight's probes, which are
// deleted again. A check that cannot be made is reported, and never counts as passed.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/rest"

	"github.com/swell-io/swell/internal/infra/eventlog"
	"github.com/swell-io/swell/internal/model/event"
)

// A Severity says how urgent a finding is.
type Severity string

// The severities.
const (
	// Error means that something does not work, or is about to stop.
	Error Severity = "error"
	// Warning means that something may go wrong later, or for some templates.
	Warning Severity = "warning"
	// Unchecked means that a check could not be made.
	Unchecked Severity = "unchecked"
)

// A Finding is one problem.
type Finding struct {
	Severity Severity `json:"severity"`
	// Check is a stable name for programs, such as admission-plugins.
	Check   string `json:"check"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// A Part is the hub, NATS, the services or one member.
type Part struct {
	// Name is hub, nats, services or member/NAME.
	Name     string    `json:"name"`
	Findings []Finding `json:"findings"`
}

// A Report has every part that was looked at, also those without a problem.
type Report struct {
	Parts []*Part `json:"parts"`
}

// Count returns the number of findings of a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, part := range r.Parts {
		for _, f := range part.Findings {
			if f.Severity == severity {
				n++
			}
		}
	}
	return n
}

// Config says what to check.
type Config struct {
	Hub *rest.Config
	// Attach finds the log, and returns a function that lets go of it.
	Attach func(context.Context) (*eventlog.Log, func(), error)
	// LogIsNamed says that the user gave the log's address, so that a log which cannot be reached is an error.
	LogIsNamed bool
	// WarnBefore is how long before their end credentials get a warning.
	WarnBefore time.Duration
}

// Run makes every check.
func Run(ctx context.Context, config Config) *Report {
	nats, services := &Part{Name: "nats"}, &Part{Name: "services"}
	var catalog *event.Catalog
	log, detach, err := config.Attach(ctx)
	switch {
	case err == nil:
		defer detach()
		checkNATS(ctx, nats, log, config.WarnBefore)
		catalog = checkServices(ctx, services, log)
	case config.LogIsNamed:
		nats.add(Error, "reachable", err.Error(), "check that NATS runs, and --nats-url, --nats-prefix or --data-dir")
	default:
		nats.add(Unchecked, "reachable", "NATS and the services were not checked: "+err.Error(),
			"give --nats-url, or the --data-dir of `swell up`")
	}

	h := &hub{Part: &Part{Name: "hub"}, config: config.Hub, catalog: catalog}
	report := &Report{Parts: []*Part{h.Part, nats}}
	if err == nil {
		report.Parts = append(report.Parts, services)
	}
	h.check(ctx)
	if h.registry != nil {
		report.Parts = append(report.Parts, h.checkMembers(ctx, config.WarnBefore)...)
	}
	order := []Severity{Error, Warning, Unchecked}
	for _, part := range report.Parts {
		slices.SortStableFunc(part.Findings, func(a, b Finding) int {
			return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
		})
	}
	return report
}

func (p *Part) add(severity Severity, check, problem, remedy string) {
	p.Findings = append(p.Findings, Finding{severity, check, problem, remedy})
}

// failed records that a check could not be made, unless err is nil.
func (p *Part) failed(check string, err error) {
	if err != nil {
		p.add(Unchecked, check, fmt.Sprintf("the check %s could not be made: %v", check, err),
			"run it again, as a user who has the rights that docs/hub.md lists")
	}
}

// errorBefore is how long before their end credentials are an error. It covers a weekend, and the tokens of EKS and GKE.
const errorBefore = 72 * time.Hour

// checkEnd reports credentials or a certificate that end soon. A zero end is none.
func (p *Part) checkEnd(check, what string, end time.Time, warnBefore time.Duration, remedy string) {
	left, at := time.Until(end), end.UTC().Format(time.RFC3339)
	soon := fmt.Sprintf("%s will end in %s, at %s", what, duration.HumanDuration(left), at)
	switch {
	case end.IsZero():
	case left <= 0:
		p.add(Error, check, fmt.Sprintf("%s ended at %s", what, at), remedy)
	case left < min(errorBefore, warnBefore):
		p.add(Error, check, soon, remedy)
	case left < warnBefore:
		p.add(Warning, check, soon, remedy)
	}
}

// some joins the first few names.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
