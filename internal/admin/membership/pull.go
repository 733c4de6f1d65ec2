package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/swell-io/swell/internal/infra/backoff"
	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/infra/tunnel"
	"github.com/swell-io/swell/internal/model/api"
)

// gatewayPatience lets a Swell that was started a moment ago say where it listens.
const gatewayPatience = 10 * time.Second

// JoinPulled makes a member that its own agent serves, and returns the join file for that agent.
//
// An existing member gets a new token, and keeps its agent until another uses that. One that was pushed to loses its
// credentials at the hub.
func (r *Registry) JoinPulled(
	ctx context.Context, name string, traits Traits, lifetime time.Duration,
) (_ *pull.JoinFile, isNew bool, _ error) {
	token, tokenErr := tunnel.NewKey()
	_, _, traitsErr := traits.parse()
	if err := cmp.Or(CheckName(name), traitsErr, tokenErr); err != nil {
		return nil, false, err
	}
	endpoint, err := r.awaitGateway(ctx)
	if err != nil {
		return nil, false, err
	}
	file := &pull.JoinFile{
		Format: pull.JoinFileFormat, Cluster: name, Endpoint: endpoint,
		Token: token.Seed, Expires: time.Now().Add(lifetime).UTC().Round(time.Second),
	}
	isNew, err = r.register(ctx, name, traits, func(m *api.Member) {
		keys, _ := m.AgentKeys() // A new token mends an annotation that cannot be read.
		keys.Token, keys.Expires, keys.Used = token.Public, file.Expires, false
		m.Annotations[api.AgentAnnotation] = keys.String()
		m.Spec.SyncMode, m.Spec.SecretRef = api.Pull, nil
		m.Spec.APIEndpoint, m.Spec.ProxyURL, m.Spec.InsecureSkipTLSVerification = "", "", false
	})
	if errors.Is(err, errPurging) {
		err = fmt.Errorf("%s %w", name, err)
	}
	if err != nil || isNew {
		return file, isNew, err
	}
	err = retryOnRace(func() error {
		_, err := r.deleteSecret(ctx, name)
		return err
	})
	if err != nil {
		return nil, false, fmt.Errorf("%s is pulled now, but its Secret %s/%[1]s is left: run this again: %[3]w",
			name, Namespace, err)
	}
	return file, isNew, nil
}

func (r *Registry) awaitGateway(ctx context.Context) (pull.Endpoint, error) {
	for began := time.Now(); ; backoff.Sleep(ctx, 200*time.Millisecond) {
		endpoint, err := pull.ReadEndpoint(ctx, r.hub)
		if !errors.Is(err, pull.ErrNoGateway) || time.Since(began) > gatewayPatience {
			return endpoint, err
		}
	}
}
