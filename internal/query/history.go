package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
)

// A HistoryRequest asks what happened to an object. A binding stands for its template.
type HistoryRequest struct {
	Object ObjectRef
	// Cluster, if set, leaves out the other members.
	Cluster string
	Window  Window
	// Limit keeps only that many of the object's newest events, and of its members' newest reports; 0 keeps all.
	Limit int
}

// A HistoryResult is an object's events, decisions and outcomes, oldest first.
type HistoryResult struct {
	Object inspect.Name `json:"object"`
	*history.History
	// LogStart says where a trimmed log begins. It is empty for a whole log, and if the Observer was told.
	LogStart string `json:"-"`
}

// Validate finds the mistakes that need no log to find.
func (r HistoryRequest) Validate() error {
	if r.Limit < 0 {
		return errNegativeLimit
	}
	return r.Object.validate()
}

// History returns an error for an object of which the log holds nothing.
func (s *Service) History(ctx context.Context, r HistoryRequest) (*HistoryResult, error) {
	return serve(ctx, s, func(c *call) (*HistoryResult, error) {
		if err := r.Validate(); err != nil {
			return nil, err
		}
		window, err := r.Window.resolve(ctx, c.log)
		if err != nil {
			return nil, err
		}
		// The present index also has the positions of past events, so an earlier end needs no replay.
		client, about, err := c.explain(ctx, r.Object, Moment{})
		if err != nil {
			return nil, err
		}
		if !r.Window.Until.IsZero() {
			about.Position = min(about.Position, window.Until)
		}
		scope := history.Scope{From: window.From, Limit: c.capped(r.Limit), Cluster: r.Cluster}
		h, err := history.NewReader(c.log, client, about).History(ctx, scope)
		if err != nil {
			return nil, err
		}
		if len(h.Entries)+h.Earlier == 0 && r.Window.Until.IsZero() {
			return nil, c.notInLog(ctx, client, about)
		}
		h.Entries = slices.DeleteFunc(h.Entries, func(e history.Entry) bool { return !c.maySee(ctx, e) })

		// A member that has left still has its history.
		ofCluster := func(e history.Entry) bool { return e.Cluster == r.Cluster }
		if r.Cluster != "" && !slices.ContainsFunc(h.Entries, ofCluster) {
			if err := c.checkCluster(ctx, client, r.Cluster); err != nil {
				return nil, err
			}
		}
		return &HistoryResult{Object: about.Object, History: h, LogStart: c.logStart()}, nil
	})
}

// maySee reports whether the caller may get the object that an entry is about, if it is about one.
func (c *call) maySee(ctx context.Context, e history.Entry) bool {
	return e.Object.Name == "" || c.access.mayGet(ctx, e.Object)
}

func (c *call) notInLog(ctx context.Context, client *inspect.Client, about *inspect.Explanation) error {
	namesakes := c.misses(ctx, client, about).Namesakes
	if len(namesakes) > 0 {
		return fmt.Errorf("the log holds nothing about %v: did you mean -n %s?", about.Object, namesakes[0].Namespace)
	}
	return fmt.Errorf("the log holds nothing about %v: %s", about.Object, about.Reason)
}
