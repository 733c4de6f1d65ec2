package membership

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/model/api"
)

// AccessTo reads at the hub what a courier reaches a member with.
func (r *Registry) AccessTo(ctx context.Context, m *api.Member) (Access, error) {
	from := m.Spec.SecretRef
	if from == nil {
		return Access{}, errors.New("the Cluster has no spec.secretRef")
	}
	var secret corev1.Secret
	raw, err := r.hub.Get(ctx, api.Secrets.At(from.Namespace, from.Name))
	if err == nil {
		err = json.Unmarshal(raw, &secret)
	}
	if err != nil {
		return Access{}, fmt.Errorf("reading Secret %s/%s: %w", from.Namespace, from.Name, err)
	}
	a := Access{
		Endpoint: m.Spec.APIEndpoint, Proxy: m.Spec.ProxyURL, Insecure: m.Spec.InsecureSkipTLSVerification,
		Secret: map[string][]byte{},
	}
	for key, value := range secret.Data {
		a.Secret[key] = bytes.TrimSpace(value)
	}
	if a.Insecure {
		delete(a.Secret, caKey) // client-go refuses to have both.
	}
	return a, nil
}
