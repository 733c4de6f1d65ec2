package debug

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/swell-io/swell/internal/app/plaintext"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query"
)

// A shell waits for its completions, so they give up early and list only so many.
const (
	completionTime  = 3 * time.Second
	completionLimit = 2000
)

// A completer returns the candidates for a word, given the arguments before it and what is typed of it.
type completer func(ctx context.Context, args []string, typed string) ([]string, error)

// complete opens the log for a completer. An error only means that there are no completions.
func (s *session) complete(candidates completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
		defer cancel()
		s.begin()
		defer s.end()
		cmd.SetContext(ctx)
		// Notes and progress would garble the prompt.
		if err := s.openWith(query.Observer{}, nil); err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		all, _ := candidates(ctx, args, typed)
		all = slices.DeleteFunc(all, func(c string) bool {
			return !strings.HasPrefix(c, typed) || plaintext.Line(c) != c
		})
		slices.Sort(all)
		return slices.Compact(all), cobra.ShellCompDirectiveNoFileComp
	}
}

func (s *session) completeFlag(name string, f cobra.CompletionFunc) {
	_ = s.cmd.RegisterFlagCompletionFunc(name, f) // It fails only for a missing flag, which the tests would show.
}

// addNamespace adds -n.
func (s *session) addNamespace(into *string, usage string) {
	s.cmd.Flags().StringVarP(into, "namespace", "n", "", usage)
	s.completeFlag("namespace", s.complete(func(ctx context.Context, _ []string, _ string) ([]string, error) {
		names, err := s.names(ctx, "namespaces", "", "")
		if names == nil && err == nil {
			return s.service.Namespaces(ctx) // Who may not list them may still see some.
		}
		return names, err
	}))
}

// addCluster adds --cluster.
func (s *session) addCluster(into *string, usage string) {
	s.cmd.Flags().StringVar(into, "cluster", "", usage)
	s.completeFlag("cluster", s.complete(func(ctx context.Context, _ []string, _ string) ([]string, error) {
		return s.names(ctx, api.Cluster.String(), "", "")
	}))
}

func (s *session) kindNames(ctx context.Context, _ []string, _ string) ([]string, error) {
	about, err := s.service.About(ctx, query.AboutRequest{})
	if err != nil {
		return nil, err
	}
	return about.Kinds, nil
}

// completeObject completes KIND/NAME and KIND NAME.
func (s *session) completeObject(namespace *string) cobra.CompletionFunc {
	return s.complete(func(ctx context.Context, args []string, typed string) ([]string, error) {
		switch kind, _, slash := strings.Cut(typed, "/"); {
		case len(args) == 0 && slash:
			return s.names(ctx, kind, *namespace, kind+"/")
		case len(args) == 0:
			return s.kindNames(ctx, args, typed)
		case len(args) == 1 && !strings.Contains(args[0], "/"):
			return s.names(ctx, args[0], *namespace, "")
		}
		return nil, nil
	})
}

// names returns those of a kind's objects, each behind a prefix.
func (s *session) names(ctx context.Context, kind, namespace, prefix string) ([]string, error) {
	names, err := s.service.Names(ctx, query.NamesRequest{Kind: kind, Namespace: namespace, Limit: completionLimit})
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names, err
}
