package project_test

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/project"
)

// oneProject is a cache that holds one project, in the namespace "home".
type oneProject struct {
	client.Reader
	object *v1alpha1.AppProject
}

func (c oneProject) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch key.String() {
	case "home/" + c.object.Name:
		*into.(*v1alpha1.AppProject) = *c.object
		return nil
	case "home/unreadable":
		return errors.New("no answer")
	default:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
}

func TestFor(t *testing.T) {
	reader := project.Reader{Client: oneProject{object: shop(t, `sourceNamespaces: [tenant]`)}, Namespace: "home"}
	for _, example := range []struct {
		namespace, project, reason string
		class                      fault.Class
	}{
		{namespace: "home", project: "shop"},
		{namespace: "tenant", project: "shop"},
		{"stranger", "shop", v1alpha1.ReasonNotPermitted, fault.Stalling},
		{"home", "bank", v1alpha1.ReasonProjectNotFound, fault.Stalling},
		{"home", "", v1alpha1.ReasonProjectNotFound, fault.Waiting},
		{"home", "unreadable", v1alpha1.ReasonFailed, fault.Transient},
	} {
		policy, err := reader.For(t.Context(), example.namespace, example.project)
		if example.reason == "" && err == nil && policy.Name == "shop" {
			continue
		}
		if policy != nil || !fault.Is(err, example.class) || fault.Of(err).Reason != example.reason {
			t.Errorf("%+v: got %v", example, err)
		}
	}
}

func TestASpecIsCompiledOnce(t *testing.T) {
	object := shop(t, ``)
	object.UID = "first"
	read := func() *project.Policy {
		policy, err := project.Reader{Client: oneProject{object: object}, Namespace: "home"}.For(t.Context(), "home", "shop")
		if err != nil {
			t.Fatal(err)
		}
		return policy
	}
	last := read()
	if read() != last {
		t.Error("an unchanged project was compiled again")
	}
	for _, change := range []func(){func() { object.Generation++ }, func() { object.UID = "second" }} {
		if change(); read() == last {
			t.Error("a changed project kept its policy")
		}
		last = read()
	}
}
