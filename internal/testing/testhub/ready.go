package testhub

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// awaitReady waits for what envtest does not: readiness, and the namespaces that every cluster has.
func (h *Hub) awaitReady() error {
	client, err := rest.HTTPClientFor(h.Config)
	if err != nil {
		return err
	}
	host := strings.TrimSuffix(h.Config.Host, "/")
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"} {
		answers := func(ctx context.Context) (bool, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, host+path, nil)
			if err != nil {
				return false, err
			}
			response, err := client.Do(request)
			if err != nil {
				return false, nil //nolint:nilerr // The server does not listen yet.
			}
			return response.StatusCode == http.StatusOK, response.Body.Close()
		}
		err := wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, startTimeout, true, answers)
		if err != nil {
			return fmt.Errorf("the hub does not serve %s: %w", path, err)
		}
	}
	return nil
}
