package debug

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/api"
	"github.com/swell-io/swell/internal/event"
	"github.com/swell-io/swell/internal/inspect"
	"github.com/swell-io/swell/internal/plaintext"
)

// A shell waits for its completions, so they give up early and list only so many.
const (
	completionTime  = 3 * time.Second
	completionLimit = 2000
)

// complete makes a completion of a function that reads the log. An error only means that there are none.
func (s *session) complete(candidates func(ctx context.Context, k kinds, args []string, typed string) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
		defer cancel()
		s.begin()
		defer s.end()
		var all []string
		if s.open(ctx) == nil {
			s.log.Progress = nil
			if k, err := s.kinds(ctx); err == nil {
				all, _ = candidates(ctx, k, args, typed)
			}
		}
		all = slices.DeleteFunc(all, func(c string) bool { return !strings.HasPrefix(c, typed) || plaintext.Line(c) != c })
		slices.Sort(all)
		return slices.Compact(all), cobra.ShellCompDirectiveNoFileComp
	}
}

func (s *session) completeFlag(name string, f cobra.CompletionFunc) {
	_ = s.cmd.RegisterFlagCompletionFunc(name, f) // It fails only for a flag that is missing, which the tests would show.
}

// addNamespace adds -n.
func (s *session) addNamespace(into *string, usage string) {
	s.cmd.Flags().StringVarP(into, "namespace", "n", "", usage)
	s.completeFlag("namespace", s.complete(func(ctx context.Context, k kinds, _ []string, _ string) ([]string, error) {
		return s.names(ctx, k, "namespaces", "", "")
	}))
}

func kindNames(_ context.Context, k kinds, _ []string, _ string) ([]string, error) {
	var names []string
	for _, r := range k {
		if r.Watched() {
			names = append(names, fullName(r))
		}
	}
	return names, nil
}

// completeObject completes KIND/NAME and KIND NAME.
func (s *session) completeObject(namespace *string) cobra.CompletionFunc {
	return s.complete(func(ctx context.Context, k kinds, args []string, typed string) ([]string, error) {
		switch kind, _, slash := strings.Cut(typed, "/"); {
		case len(args) == 0 && slash:
			return s.names(ctx, k, kind, *namespace, kind+"/")
		case len(args) == 0:
			return kindNames(ctx, k, args, typed)
		case len(args) == 1 && !strings.Contains(args[0], "/"):
			return s.names(ctx, k, args[0], *namespace, "")
		}
		return nil, nil
	})
}

// names returns those of a kind's objects, each behind a prefix.
func (s *session) names(ctx context.Context, k kinds, kind, namespace, prefix string) ([]string, error) {
	r, err := k.find(kind)
	if err != nil {
		return nil, err
	}
	selection := selectionOf(r)
	if r.GetNamespaced() {
		selection.Namespace = s.home(namespace)
	}
	c, err := s.lister(ctx, selection.Namespace, moment{})
	if err != nil {
		return nil, err
	}
	list, err := c.Of(selection.Namespace).List(ctx, selection, completionLimit)
	var names []string
	for _, item := range list.Items {
		if item.Object.Key().Kind == r.Kind() {
			names = append(names, prefix+item.Object.Name)
		}
	}
	return names, err
}

func selectionOf(r *event.Resource) inspect.Selection {
	switch kind := r.Kind(); {
	case api.IsPolicy(kind):
		return inspect.Selection{Set: inspect.Policies}
	case api.IsBinding(kind):
		return inspect.Selection{Set: inspect.Bindings}
	case kind == api.Cluster:
		return inspect.Selection{Set: inspect.Clusters}
	default:
		return inspect.Selection{Set: inspect.Templates, Kind: inspect.Name{Group: kind.Group, Kind: kind.Kind}}
	}
}
