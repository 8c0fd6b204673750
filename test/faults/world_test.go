package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/gitserver"
)

var ctx = context.Background()

// program is the manager with a clock that setClock moves.
var program = harness.Root("bin", "faults-manager")

var shortLease = []string{
	"--leader-elect", "--leader-election-lease-duration=4s", "--leader-election-renew-deadline=3s", "--leader-election-retry-period=200ms",
}

// world is what many points share: a control plane, a Git server and a manager.
type world struct {
	// t is the test that runs now. Only its goroutine may use it.
	t       *testing.T
	cluster *harness.Cluster
	git     *gitserver.Server
	// manager is the one that works: sole, which restarts faster, or one of the replicas.
	manager, sole *harness.Manager
	replicas      [2]*harness.Manager
	// door leads to the same API server, and is registered as another cluster.
	door *harness.Proxy
	// bystander stays in sync throughout, and has a random field.
	bystander *story
	// spares counts the bystander's ConfigMaps that were tampered with, and started the stories.
	spares, started int
	clean           map[act]baseline

	stories sync.Map
	weather atomic.Pointer[weather]
	watches watches
	// deposed is the proxy of a former leader.
	deposed atomic.Pointer[harness.Proxy]
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, watches: watches{streams: map[*stream]bool{}}}
	w.cluster = harness.StartFor(t, harness.Options{APIOnly: true})
	w.check(harness.Build(ctx, "./test/faults/manager", program))
	var err error
	w.git, err = gitserver.New(t.TempDir())
	w.check(err)
	t.Cleanup(w.git.Stop)
	w.git.Intercept(func(out http.ResponseWriter, r *http.Request) bool {
		s := w.storyNamed(storyName.FindString(r.URL.Path))
		return s != nil && !s.generated && s.spoils(out, r, http.HandlerFunc(w.git.Answer))
	})
	w.sole = w.startManager()
	w.manager = w.sole
	w.learn()
	return w
}

func (w *world) check(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) storyNamed(name string) *story {
	found, _ := w.stories.Load(name)
	s, _ := found.(*story)
	return s
}

func (w *world) startManager(args ...string) *harness.Manager {
	manager, err := w.cluster.StartManager(ctx, harness.ManagerOptions{
		Program: program, Args: args, Env: []string{"HAWSER_TEST_CLOCK_OFFSET_FILE=" + w.clockFile()}, Installed: w.sole != nil, Tap: w.tap,
	})
	w.check(err)
	return manager
}

// startReplica starts the one that is not the manager, and makes it that.
func (w *world) startReplica() {
	w.replicas[0], w.replicas[1] = w.replicas[1], w.replicas[0]
	if w.replicas[0] == nil {
		w.replicas[0] = w.startManager(shortLease...)
	}
	w.manager = w.replicas[0]
	w.check(w.manager.Start(ctx))
}

// employ makes sure that one manager runs, under a Lease or not.
func (w *world) employ(elected bool) {
	if elected == (w.manager != w.sole) {
		w.check(w.manager.Start(ctx))
		return
	}
	if w.manager.Kill(); elected {
		w.startReplica()
		return
	}
	w.manager = w.sole
	w.check(w.manager.Start(ctx))
}

func (w *world) restart(meanwhile func()) {
	w.manager.Kill()
	meanwhile()
	w.check(w.manager.Start(ctx))
}

func (w *world) destination() *harness.Proxy {
	if w.door != nil {
		return w.door
	}
	token, err := w.cluster.Token(ctx, harness.Namespace, harness.ServiceAccount)
	w.check(err)
	w.door, err = w.cluster.NewProxy()
	w.check(err)
	w.tap(w.door)
	config := jsonOf(map[string]any{"bearerToken": token, "tlsClientConfig": map[string]any{"caData": w.door.CA()}})
	w.create(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: door, namespace: %s, labels: {%s: cluster}}, stringData: {name: door, server: %q, config: %q}}",
		harness.Namespace, v1alpha1.SecretTypeLabel, w.door.URL(), config))
	return w.door
}

func (w *world) clockFile() string { return filepath.Join(w.cluster.Dir, "clock-offset") }

// setClock sets the managers' wall clock off the machine's, in one step.
func (w *world) setClock(offset time.Duration) {
	w.check(os.WriteFile(w.clockFile()+".new", []byte(offset.String()), 0o600))
	w.check(os.Rename(w.clockFile()+".new", w.clockFile()))
}

// configure replaces the settings. nil leaves none.
func (w *world) configure(data map[string]string) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace, Name: "hawser-cm"}, Data: data}
	if w.check(client.IgnoreNotFound(w.cluster.Client.Delete(ctx, stored))); data != nil {
		w.check(w.cluster.Client.Create(ctx, stored))
	}
}

func (w *world) create(manifest string) {
	created := &unstructured.Unstructured{}
	w.check(yaml.Unmarshal([]byte(manifest), created))
	w.check(w.cluster.Client.Create(ctx, created))
}

func (w *world) kindOf(resource string) schema.GroupVersionKind {
	group := map[string]string{"deployments": "apps", "jobs": "batch", "networkpolicies": "networking.k8s.io"}[resource]
	if workloadKinds[resource] == "" {
		group = v1alpha1.GroupVersion.Group
	}
	kind, err := w.cluster.Client.RESTMapper().KindFor(schema.GroupVersionResource{Group: group, Resource: resource})
	w.check(err)
	return kind
}

func jsonOf(value any) string {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return string(encoded)
}
