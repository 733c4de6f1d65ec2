package testhub_test

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/internal/testing/testhub"
)

func TestHubServesItsKubeconfigUntilStopped(t *testing.T) {
	hub := testhub.Start(t, testhub.WithGC())
	config, err := clientcmd.BuildConfigFromFlags("", hub.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	resource := schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	namespaces := dynamic.NewForConfigOrDie(config).Resource(resource)
	if _, err := namespaces.Get(t.Context(), "default", metav1.GetOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := hub.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := namespaces.Get(t.Context(), "default", metav1.GetOptions{}); err == nil {
		t.Error("the hub answers after Stop")
	}
	if _, err := os.Stat(hub.Kubeconfig); err == nil {
		t.Error("the kubeconfig outlives the hub")
	}
}

func TestMissingBinariesSayHowToGetThem(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		t.Setenv("KUBEBUILDER_ASSETS", dir)
		if _, err := testhub.New(); err == nil || !strings.Contains(err.Error(), "scripts/hub-binaries") {
			t.Errorf("with KUBEBUILDER_ASSETS=%q: %v", dir, err)
		}
	}
}
