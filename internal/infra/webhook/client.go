// Package webhook asks interpreter webhooks about templates, in Karmada's ResourceInterpreterContext protocol.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/lru"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
)

const (
	defaultTimeout  = 10 * time.Second
	maxResponseSize = 1 << 20
	maxPools        = 64
)

// Client calls webhooks and keeps their connections for the next call. It is safe for concurrent use.
type Client struct {
	resolve Resolver
	mu      sync.Mutex
	pools   *lru.Cache
}

// New returns a client that finds Services through resolve, or by their DNS names if that is nil.
func New(resolve Resolver) *Client {
	return &Client{resolve: resolve, pools: lru.NewWithEvictionFunc(maxPools, func(_ lru.Key, pool any) {
		if transport, ok := pool.(*http.Transport); ok {
			transport.CloseIdleConnections()
		}
	})}
}

// Close drops the idle connections.
func (c *Client) Close() { c.pools.Clear() }

// Ask has a webhook do one operation on an object, given as JSON. It tries once.
func (c *Client) Ask(
	ctx context.Context, hook api.Webhook, op api.Operation, object []byte,
) (interpret.Result, error) {
	response, err := c.call(ctx, hook, &request{Operation: op, Object: object})
	if err != nil {
		return interpret.Result{}, err
	}
	result, err := interpret.ReadAnswer(op, response)
	if err != nil {
		return interpret.Result{}, fmt.Errorf("the answer is invalid: %w", err)
	}
	return result, nil
}

// call completes a request and sends it. It returns the response, if that reports success.
func (c *Client) call(ctx context.Context, hook api.Webhook, r *request) ([]byte, error) {
	if !slices.Contains(hook.InterpreterContextVersions, version) {
		return nil, fmt.Errorf("its interpreterContextVersions do not include %s", version)
	}
	r.UID = uuid.NewUUID()
	question, err := encodeRequest(r)
	if err != nil {
		return nil, err
	}
	timeout := defaultTimeout
	if hook.TimeoutSeconds != nil && *hook.TimeoutSeconds > 0 {
		timeout = time.Duration(*hook.TimeoutSeconds) * time.Second
	}
	call, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := c.post(call, hook, timeout, question)
	if err != nil {
		if call.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("no answer within %v", timeout)
		}
		return nil, err
	}
	return accepted(r.UID, answer)
}

func (c *Client) post(ctx context.Context, hook api.Webhook, timeout time.Duration, body []byte) ([]byte, error) {
	address, transport, err := c.route(hook.ClientConfig)
	if err != nil {
		return nil, err
	}
	query := address.Query()
	query.Set("timeout", timeout.String())
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	// An empty key is not sent, but lets the transport repeat a question that met a closed connection.
	request.Header["Idempotency-Key"] = nil

	// A transport follows no redirect, so the object goes only where the configuration says.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("cannot call %s: %w", address.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the answer: %w", err)
	case response.StatusCode/100 != 2:
		text := fmt.Sprintf("it answered HTTP %d: %s", response.StatusCode, excerpt(string(answer)))
		return nil, errors.New(strings.TrimSuffix(text, ": "))
	case len(answer) > maxResponseSize:
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxResponseSize>>20)
	}
	return answer, nil
}

// excerpt makes a webhook's own words fit for one line of a verdict.
func excerpt(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(fmt.Sprintf("%.200s", text), "?")), " ")
}
