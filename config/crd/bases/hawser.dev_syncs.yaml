---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: syncs.hawser.dev
spec:
  group: hawser.dev
  names:
    categories:
    - hawser
    kind: Sync
    listKind: SyncList
    plural: syncs
    singular: sync
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.sync
      name: Sync
      type: string
    - jsonPath: .status.health.status
      name: Health
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.operation.phase
      name: Operation
      priority: 1
      type: string
    - jsonPath: .spec.destination.namespace
      name: Destination
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sync compares a Render's manifests with a cluster, and applies
          and prunes them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SyncSpec says which manifests go where, and when.
            properties:
              deletionPolicy:
                description: |-
                  deletionPolicy is Orphan, the default, which leaves the objects running, or the
                  propagation with which they are deleted.
                enum:
                - Orphan
                - Foreground
                - Background
                type: string
              dependsOn:
                description: dependsOn names Applications or Syncs in this namespace.
                  A sync starts only while they are ready.
                items:
                  description: Dependency names an Application or Sync.
                  properties:
                    name:
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              destination:
                description: destination is where the objects go.
                properties:
                  name:
                    description: name is the name of the cluster, instead of server.
                      "in-cluster" is the manager's own.
                    type: string
                  namespace:
                    description: namespace is given to namespaced objects that name
                      none.
                    type: string
                  server:
                    description: server is the URL of the cluster. https://kubernetes.default.svc
                      is the manager's own.
                    type: string
                type: object
              ignoreDifferences:
                description: ignoreDifferences names fields whose live values are
                  not drift.
                items:
                  description: ResourceIgnoreDifferences names fields to leave out
                    of the comparison.
                  properties:
                    group:
                      description: group is a glob. Empty means the core group.
                      type: string
                    jqPathExpressions:
                      description: jqPathExpressions are paths such as .webhooks[].clientConfig.caBundle.
                      items:
                        type: string
                      type: array
                    jsonPointers:
                      description: jsonPointers are paths such as /spec/replicas.
                      items:
                        type: string
                      type: array
                    kind:
                      description: kind is a glob.
                      type: string
                    managedFieldsManagers:
                      description: managedFieldsManagers are field managers whose
                        fields are all left out.
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              operation:
                description: operation asks for a manual sync.
                properties:
                  id:
                    description: id is any text. A new id is a new request.
                    minLength: 1
                    type: string
                  info:
                    description: info holds notes for people, such as a reason.
                    items:
                      description: NameValue is a named piece of text.
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    type: array
                  initiatedBy:
                    description: OperationInitiator says who asked for an operation.
                    properties:
                      automated:
                        type: boolean
                      username:
                        type: string
                    type: object
                  retry:
                    description: retry says how a failure is repeated. By default
                      it is not.
                    properties:
                      backoff:
                        description: Backoff spaces retries out. A duration with no
                          unit is in seconds.
                        properties:
                          duration:
                            description: duration is the first wait. It defaults to
                              5s.
                            type: string
                          factor:
                            description: factor multiplies each later wait. It defaults
                              to 2.
                            format: int64
                            type: integer
                          maxDuration:
                            description: maxDuration is the longest wait. It defaults
                              to 3m.
                            type: string
                        type: object
                      limit:
                        description: limit is the number of retries. A negative one
                          is unlimited.
                        format: int64
                        type: integer
                      refresh:
                        description: refresh makes a retry of a manual sync take the
                          newest revision. An automated one always does.
                        type: boolean
                    type: object
                  sync:
                    description: sync says what to sync. An empty one syncs everything
                      to the current revision.
                    properties:
                      autoHealAttemptsCount:
                        description: 'autoHealAttemptsCount is set by Hawser on a
                          self-heal: the repairs in a row so far.'
                        format: int64
                        type: integer
                      dryRun:
                        description: dryRun checks the objects with the API server
                          and writes nothing.
                        type: boolean
                      manifests:
                        description: manifests replace the rendered manifests in Argo
                          CD. Hawser refuses them.
                        items:
                          type: string
                        type: array
                      prune:
                        description: prune deletes objects that left the manifests.
                        type: boolean
                      resources:
                        description: resources limit the sync to these objects. Such
                          a sync runs no hooks and enters no history.
                        items:
                          description: SyncOperationResource names one object of a
                            partial sync.
                          properties:
                            group:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              description: namespace, if empty, matches any.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        type: array
                      revision:
                        description: revision replaces the source's targetRevision
                          for this sync.
                        type: string
                      revisions:
                        description: revisions replace the targetRevision of each
                          source, by position.
                        items:
                          type: string
                        type: array
                      rollbackTo:
                        description: rollbackTo is the id of the history entry to
                          deploy again. A rollback runs no hooks.
                        format: int64
                        type: integer
                      source:
                        description: source replaces the source for this sync.
                        properties:
                          chart:
                            description: chart is the name of a chart in the Helm
                              repository at repoURL.
                            type: string
                          directory:
                            description: ApplicationSourceDirectory holds the options
                              of a folder of YAML, JSON and Jsonnet files.
                            properties:
                              exclude:
                                description: exclude is a glob of the files to leave
                                  out. It wins over include.
                                type: string
                              include:
                                description: include is a glob of the files to read,
                                  such as "{app,db}/*.yaml".
                                type: string
                              jsonnet:
                                description: ApplicationSourceJsonnet holds the options
                                  of Jsonnet files.
                                properties:
                                  extVars:
                                    description: extVars are external variables.
                                    items:
                                      description: JsonnetVar is a string, or Jsonnet
                                        code if code is true.
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                  libs:
                                    description: libs are folders to search for imports,
                                      from the root of the repository.
                                    items:
                                      type: string
                                    type: array
                                  tlas:
                                    description: tlas are top-level arguments.
                                    items:
                                      description: JsonnetVar is a string, or Jsonnet
                                        code if code is true.
                                      properties:
                                        code:
                                          type: boolean
                                        name:
                                          type: string
                                        value:
                                          type: string
                                      required:
                                      - name
                                      - value
                                      type: object
                                    type: array
                                type: object
                              recurse:
                                description: recurse reads subfolders too.
                                type: boolean
                            type: object
                          helm:
                            description: ApplicationSourceHelm holds the options of
                              a Helm chart.
                            properties:
                              apiVersions:
                                description: apiVersions replaces the destination's
                                  list of APIs.
                                items:
                                  type: string
                                type: array
                              fileParameters:
                                description: fileParameters set single values from
                                  files, as --set-file does.
                                items:
                                  description: HelmFileParameter sets one value to
                                    the content of a file.
                                  properties:
                                    name:
                                      type: string
                                    path:
                                      type: string
                                  type: object
                                type: array
                              ignoreMissingValueFiles:
                                description: ignoreMissingValueFiles skips value files
                                  that do not exist.
                                type: boolean
                              kubeVersion:
                                description: kubeVersion replaces the destination's
                                  Kubernetes version.
                                type: string
                              namespace:
                                description: namespace is the release's namespace.
                                  It defaults to the destination's.
                                type: string
                              parameters:
                                description: parameters set single values, as --set
                                  does.
                                items:
                                  description: HelmParameter sets one value.
                                  properties:
                                    forceString:
                                      description: forceString keeps a value such
                                        as "true" or "1" a string.
                                      type: boolean
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  type: object
                                type: array
                              passCredentials:
                                description: 'passCredentials is not acted on, and
                                  raises Unsupported: credentials go only to the URL
                                  that they are registered for.'
                                type: boolean
                              patches:
                                description: patches are Kustomize patches, applied
                                  after rendering.
                                items:
                                  description: KustomizePatch is a strategic merge
                                    or JSON patch, given in a file or inline.
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      description: KustomizeSelector chooses the objects
                                        to patch.
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              releaseName:
                                description: releaseName defaults to the name of the
                                  Application.
                                type: string
                              skipCrds:
                                description: skipCrds leaves out the chart's crds
                                  folder.
                                type: boolean
                              skipSchemaValidation:
                                description: skipSchemaValidation does not check the
                                  values against values.schema.json.
                                type: boolean
                              skipTests:
                                description: skipTests leaves out the chart's test
                                  hooks.
                                type: boolean
                              valueFiles:
                                description: 'valueFiles are read in order: paths
                                  from the chart, from the root ("/"), "$ref/" paths,
                                  globs or URLs.'
                                items:
                                  type: string
                                type: array
                              values:
                                description: values is YAML text. It is not read if
                                  valuesObject is set.
                                type: string
                              valuesFrom:
                                description: valuesFrom reads values from ConfigMaps
                                  and Secrets in the destination namespace.
                                items:
                                  description: HelmValuesReference names a key of
                                    a ConfigMap or Secret that holds values.
                                  properties:
                                    kind:
                                      enum:
                                      - ConfigMap
                                      - Secret
                                      type: string
                                    name:
                                      type: string
                                    optional:
                                      description: optional skips an object or key
                                        that does not exist.
                                      type: boolean
                                    targetPath:
                                      description: targetPath, such as "auth.password",
                                        takes the content as one string instead of
                                        as YAML.
                                      type: string
                                    valuesKey:
                                      description: valuesKey is the key to read. It
                                        defaults to "values.yaml".
                                      type: string
                                  required:
                                  - kind
                                  - name
                                  type: object
                                type: array
                              valuesObject:
                                description: valuesObject holds structured values.
                                  A null removes the chart's default.
                                type: object
                                x-kubernetes-map-type: atomic
                                x-kubernetes-preserve-unknown-fields: true
                              version:
                                description: version is the Helm version that Argo
                                  CD once chose by. Every chart renders with Helm
                                  4.
                                type: string
                            type: object
                          kustomize:
                            description: ApplicationSourceKustomize holds overrides
                              of a kustomization.
                            properties:
                              apiVersions:
                                description: apiVersions replaces the destination's
                                  list of APIs for helmCharts.
                                items:
                                  type: string
                                type: array
                              commonAnnotations:
                                additionalProperties:
                                  type: string
                                description: commonAnnotations are added to every
                                  object.
                                type: object
                              commonAnnotationsEnvsubst:
                                description: commonAnnotationsEnvsubst expands the
                                  build environment in commonAnnotations.
                                type: boolean
                              commonLabels:
                                additionalProperties:
                                  type: string
                                description: commonLabels are added to every object,
                                  selector and pod template.
                                type: object
                              components:
                                description: components follow the kustomization's
                                  own.
                                items:
                                  type: string
                                type: array
                              forceCommonAnnotations:
                                description: forceCommonAnnotations lets commonAnnotations
                                  replace those that the kustomization sets.
                                type: boolean
                              forceCommonLabels:
                                description: forceCommonLabels lets commonLabels replace
                                  labels that the kustomization sets.
                                type: boolean
                              ignoreMissingComponents:
                                description: ignoreMissingComponents skips components
                                  that do not exist.
                                type: boolean
                              images:
                                description: images are overrides of the form [old=]name[:tag][@digest].
                                items:
                                  type: string
                                type: array
                              kubeVersion:
                                description: kubeVersion replaces the destination's
                                  Kubernetes version for helmCharts.
                                type: string
                              labelIncludeTemplates:
                                description: labelIncludeTemplates puts commonLabels
                                  in templates despite labelWithoutSelector.
                                type: boolean
                              labelWithoutSelector:
                                description: labelWithoutSelector keeps commonLabels
                                  out of selectors and templates.
                                type: boolean
                              namePrefix:
                                type: string
                              nameSuffix:
                                type: string
                              namespace:
                                description: namespace replaces the kustomization's
                                  namespace.
                                type: string
                              patches:
                                description: patches follow the kustomization's own.
                                items:
                                  description: KustomizePatch is a strategic merge
                                    or JSON patch, given in a file or inline.
                                  properties:
                                    options:
                                      additionalProperties:
                                        type: boolean
                                      type: object
                                    patch:
                                      type: string
                                    path:
                                      type: string
                                    target:
                                      description: KustomizeSelector chooses the objects
                                        to patch.
                                      properties:
                                        annotationSelector:
                                          type: string
                                        group:
                                          type: string
                                        kind:
                                          type: string
                                        labelSelector:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                        version:
                                          type: string
                                      type: object
                                  type: object
                                type: array
                              replicas:
                                description: replicas set the replica count of workloads,
                                  by name.
                                items:
                                  description: KustomizeReplica sets the replica count
                                    of one workload.
                                  properties:
                                    count:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    name:
                                      type: string
                                  required:
                                  - count
                                  - name
                                  type: object
                                type: array
                              version:
                                description: version names a Kustomize program in
                                  Argo CD. Hawser has one, built in.
                                type: string
                            type: object
                          name:
                            description: name is a label for people.
                            type: string
                          path:
                            description: path is the folder to render, from the root
                              of the repository.
                            type: string
                          plugin:
                            description: ApplicationSourcePlugin holds the options
                              of a config management plugin.
                            properties:
                              env:
                                description: env reaches the plugin with the prefix
                                  ARGOCD_ENV_.
                                items:
                                  description: NameValue is a named piece of text.
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              name:
                                description: name chooses the plugin. With none, discovery
                                  does.
                                type: string
                              parameters:
                                items:
                                  description: PluginParameter is a named string,
                                    map or array.
                                  properties:
                                    array:
                                      items:
                                        type: string
                                      type: array
                                    map:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    string:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          ref:
                            description: ref lets other sources read this one's files
                              as $ref/path.
                            type: string
                          repoURL:
                            description: repoURL is a Git repository, a Helm repository
                              (with chart) or an oci:// artifact.
                            type: string
                          tagPrefix:
                            description: tagPrefix limits a semver range to the tags
                              that start with it.
                            type: string
                          targetRevision:
                            description: targetRevision is a branch, tag, commit,
                              version or semver range. Empty means HEAD.
                            type: string
                        required:
                        - repoURL
                        type: object
                      sources:
                        description: sources replace the sources for this sync.
                        items:
                          description: ApplicationSource says where manifests come
                            from and how to render them.
                          properties:
                            chart:
                              description: chart is the name of a chart in the Helm
                                repository at repoURL.
                              type: string
                            directory:
                              description: ApplicationSourceDirectory holds the options
                                of a folder of YAML, JSON and Jsonnet files.
                              properties:
                                exclude:
                                  description: exclude is a glob of the files to leave
                                    out. It wins over include.
                                  type: string
                                include:
                                  description: include is a glob of the files to read,
                                    such as "{app,db}/*.yaml".
                                  type: string
                                jsonnet:
                                  description: ApplicationSourceJsonnet holds the
                                    options of Jsonnet files.
                                  properties:
                                    extVars:
                                      description: extVars are external variables.
                                      items:
                                        description: JsonnetVar is a string, or Jsonnet
                                          code if code is true.
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    libs:
                                      description: libs are folders to search for
                                        imports, from the root of the repository.
                                      items:
                                        type: string
                                      type: array
                                    tlas:
                                      description: tlas are top-level arguments.
                                      items:
                                        description: JsonnetVar is a string, or Jsonnet
                                          code if code is true.
                                        properties:
                                          code:
                                            type: boolean
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                  type: object
                                recurse:
                                  description: recurse reads subfolders too.
                                  type: boolean
                              type: object
                            helm:
                              description: ApplicationSourceHelm holds the options
                                of a Helm chart.
                              properties:
                                apiVersions:
                                  description: apiVersions replaces the destination's
                                    list of APIs.
                                  items:
                                    type: string
                                  type: array
                                fileParameters:
                                  description: fileParameters set single values from
                                    files, as --set-file does.
                                  items:
                                    description: HelmFileParameter sets one value
                                      to the content of a file.
                                    properties:
                                      name:
                                        type: string
                                      path:
                                        type: string
                                    type: object
                                  type: array
                                ignoreMissingValueFiles:
                                  description: ignoreMissingValueFiles skips value
                                    files that do not exist.
                                  type: boolean
                                kubeVersion:
                                  description: kubeVersion replaces the destination's
                                    Kubernetes version.
                                  type: string
                                namespace:
                                  description: namespace is the release's namespace.
                                    It defaults to the destination's.
                                  type: string
                                parameters:
                                  description: parameters set single values, as --set
                                    does.
                                  items:
                                    description: HelmParameter sets one value.
                                    properties:
                                      forceString:
                                        description: forceString keeps a value such
                                          as "true" or "1" a string.
                                        type: boolean
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    type: object
                                  type: array
                                passCredentials:
                                  description: 'passCredentials is not acted on, and
                                    raises Unsupported: credentials go only to the
                                    URL that they are registered for.'
                                  type: boolean
                                patches:
                                  description: patches are Kustomize patches, applied
                                    after rendering.
                                  items:
                                    description: KustomizePatch is a strategic merge
                                      or JSON patch, given in a file or inline.
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        description: KustomizeSelector chooses the
                                          objects to patch.
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                releaseName:
                                  description: releaseName defaults to the name of
                                    the Application.
                                  type: string
                                skipCrds:
                                  description: skipCrds leaves out the chart's crds
                                    folder.
                                  type: boolean
                                skipSchemaValidation:
                                  description: skipSchemaValidation does not check
                                    the values against values.schema.json.
                                  type: boolean
                                skipTests:
                                  description: skipTests leaves out the chart's test
                                    hooks.
                                  type: boolean
                                valueFiles:
                                  description: 'valueFiles are read in order: paths
                                    from the chart, from the root ("/"), "$ref/" paths,
                                    globs or URLs.'
                                  items:
                                    type: string
                                  type: array
                                values:
                                  description: values is YAML text. It is not read
                                    if valuesObject is set.
                                  type: string
                                valuesFrom:
                                  description: valuesFrom reads values from ConfigMaps
                                    and Secrets in the destination namespace.
                                  items:
                                    description: HelmValuesReference names a key of
                                      a ConfigMap or Secret that holds values.
                                    properties:
                                      kind:
                                        enum:
                                        - ConfigMap
                                        - Secret
                                        type: string
                                      name:
                                        type: string
                                      optional:
                                        description: optional skips an object or key
                                          that does not exist.
                                        type: boolean
                                      targetPath:
                                        description: targetPath, such as "auth.password",
                                          takes the content as one string instead
                                          of as YAML.
                                        type: string
                                      valuesKey:
                                        description: valuesKey is the key to read.
                                          It defaults to "values.yaml".
                                        type: string
                                    required:
                                    - kind
                                    - name
                                    type: object
                                  type: array
                                valuesObject:
                                  description: valuesObject holds structured values.
                                    A null removes the chart's default.
                                  type: object
                                  x-kubernetes-map-type: atomic
                                  x-kubernetes-preserve-unknown-fields: true
                                version:
                                  description: version is the Helm version that Argo
                                    CD once chose by. Every chart renders with Helm
                                    4.
                                  type: string
                              type: object
                            kustomize:
                              description: ApplicationSourceKustomize holds overrides
                                of a kustomization.
                              properties:
                                apiVersions:
                                  description: apiVersions replaces the destination's
                                    list of APIs for helmCharts.
                                  items:
                                    type: string
                                  type: array
                                commonAnnotations:
                                  additionalProperties:
                                    type: string
                                  description: commonAnnotations are added to every
                                    object.
                                  type: object
                                commonAnnotationsEnvsubst:
                                  description: commonAnnotationsEnvsubst expands the
                                    build environment in commonAnnotations.
                                  type: boolean
                                commonLabels:
                                  additionalProperties:
                                    type: string
                                  description: commonLabels are added to every object,
                                    selector and pod template.
                                  type: object
                                components:
                                  description: components follow the kustomization's
                                    own.
                                  items:
                                    type: string
                                  type: array
                                forceCommonAnnotations:
                                  description: forceCommonAnnotations lets commonAnnotations
                                    replace those that the kustomization sets.
                                  type: boolean
                                forceCommonLabels:
                                  description: forceCommonLabels lets commonLabels
                                    replace labels that the kustomization sets.
                                  type: boolean
                                ignoreMissingComponents:
                                  description: ignoreMissingComponents skips components
                                    that do not exist.
                                  type: boolean
                                images:
                                  description: images are overrides of the form [old=]name[:tag][@digest].
                                  items:
                                    type: string
                                  type: array
                                kubeVersion:
                                  description: kubeVersion replaces the destination's
                                    Kubernetes version for helmCharts.
                                  type: string
                                labelIncludeTemplates:
                                  description: labelIncludeTemplates puts commonLabels
                                    in templates despite labelWithoutSelector.
                                  type: boolean
                                labelWithoutSelector:
                                  description: labelWithoutSelector keeps commonLabels
                                    out of selectors and templates.
                                  type: boolean
                                namePrefix:
                                  type: string
                                nameSuffix:
                                  type: string
                                namespace:
                                  description: namespace replaces the kustomization's
                                    namespace.
                                  type: string
                                patches:
                                  description: patches follow the kustomization's
                                    own.
                                  items:
                                    description: KustomizePatch is a strategic merge
                                      or JSON patch, given in a file or inline.
                                    properties:
                                      options:
                                        additionalProperties:
                                          type: boolean
                                        type: object
                                      patch:
                                        type: string
                                      path:
                                        type: string
                                      target:
                                        description: KustomizeSelector chooses the
                                          objects to patch.
                                        properties:
                                          annotationSelector:
                                            type: string
                                          group:
                                            type: string
                                          kind:
                                            type: string
                                          labelSelector:
                                            type: string
                                          name:
                                            type: string
                                          namespace:
                                            type: string
                                          version:
                                            type: string
                                        type: object
                                    type: object
                                  type: array
                                replicas:
                                  description: replicas set the replica count of workloads,
                                    by name.
                                  items:
                                    description: KustomizeReplica sets the replica
                                      count of one workload.
                                    properties:
                                      count:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        x-kubernetes-int-or-string: true
                                      name:
                                        type: string
                                    required:
                                    - count
                                    - name
                                    type: object
                                  type: array
                                version:
                                  description: version names a Kustomize program in
                                    Argo CD. Hawser has one, built in.
                                  type: string
                              type: object
                            name:
                              description: name is a label for people.
                              type: string
                            path:
                              description: path is the folder to render, from the
                                root of the repository.
                              type: string
                            plugin:
                              description: ApplicationSourcePlugin holds the options
                                of a config management plugin.
                              properties:
                                env:
                                  description: env reaches the plugin with the prefix
                                    ARGOCD_ENV_.
                                  items:
                                    description: NameValue is a named piece of text.
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                name:
                                  description: name chooses the plugin. With none,
                                    discovery does.
                                  type: string
                                parameters:
                                  items:
                                    description: PluginParameter is a named string,
                                      map or array.
                                    properties:
                                      array:
                                        items:
                                          type: string
                                        type: array
                                      map:
                                        additionalProperties:
                                          type: string
                                        type: object
                                      name:
                                        type: string
                                      string:
                                        type: string
                                    type: object
                                  type: array
                              type: object
                            ref:
                              description: ref lets other sources read this one's
                                files as $ref/path.
                              type: string
                            repoURL:
                              description: repoURL is a Git repository, a Helm repository
                                (with chart) or an oci:// artifact.
                              type: string
                            tagPrefix:
                              description: tagPrefix limits a semver range to the
                                tags that start with it.
                              type: string
                            targetRevision:
                              description: targetRevision is a branch, tag, commit,
                                version or semver range. Empty means HEAD.
                              type: string
                          required:
                          - repoURL
                          type: object
                        type: array
                      syncOptions:
                        description: syncOptions are added to those of the sync policy,
                          and win over them.
                        items:
                          type: string
                        type: array
                      syncStrategy:
                        description: SyncStrategy says whether hooks run.
                        properties:
                          apply:
                            description: apply syncs without hooks.
                            properties:
                              force:
                                description: force recreates an object when the server
                                  refuses to change an immutable field.
                                type: boolean
                            type: object
                          hook:
                            description: hook syncs with hooks, and is the default.
                            properties:
                              force:
                                description: force recreates an object when the server
                                  refuses to change an immutable field.
                                type: boolean
                            type: object
                        type: object
                    type: object
                required:
                - id
                type: object
              project:
                description: project bounds the sources, destinations and kinds. Empty
                  means "default".
                type: string
              renderRef:
                description: RenderReference names the Render of a Sync.
                properties:
                  name:
                    description: name is a Render in this namespace.
                    minLength: 1
                    type: string
                  specHash:
                    description: |-
                      specHash is the fence: nothing starts until the Render is Ready with this status.specHash.
                      If it is empty, the Render's current spec will do.
                    type: string
                required:
                - name
                type: object
              revisionHistoryLimit:
                description: revisionHistoryLimit is the number of syncs to remember.
                  It defaults to 10.
                format: int64
                type: integer
              suspend:
                description: suspend keeps comparing, but stops every write to the
                  destination.
                type: boolean
              syncPolicy:
                description: syncPolicy says when and how to sync. With none, only
                  an operation starts a sync.
                properties:
                  automated:
                    description: automated syncs whenever the manifests change.
                    properties:
                      allowEmpty:
                        description: allowEmpty lets a prune delete every object.
                        type: boolean
                      enabled:
                        description: enabled turns automation off when it is false.
                          It defaults to true.
                        type: boolean
                      prune:
                        description: prune deletes objects that left the manifests.
                        type: boolean
                      selfHeal:
                        description: selfHeal undoes changes made in the cluster.
                        type: boolean
                    type: object
                  managedNamespaceMetadata:
                    description: managedNamespaceMetadata is put on the destination
                      namespace. It needs CreateNamespace=true.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  retry:
                    description: retry says how a failed automated sync is repeated.
                      It defaults to 5 retries.
                    properties:
                      backoff:
                        description: Backoff spaces retries out. A duration with no
                          unit is in seconds.
                        properties:
                          duration:
                            description: duration is the first wait. It defaults to
                              5s.
                            type: string
                          factor:
                            description: factor multiplies each later wait. It defaults
                              to 2.
                            format: int64
                            type: integer
                          maxDuration:
                            description: maxDuration is the longest wait. It defaults
                              to 3m.
                            type: string
                        type: object
                      limit:
                        description: limit is the number of retries. A negative one
                          is unlimited.
                        format: int64
                        type: integer
                      refresh:
                        description: refresh makes a retry of a manual sync take the
                          newest revision. An automated one always does.
                        type: boolean
                    type: object
                  syncOptions:
                    description: syncOptions are of the form Name=value, such as CreateNamespace=true.
                    items:
                      type: string
                    type: array
                type: object
              terminate:
                description: terminate stops the operation whose status.operation.number
                  this is.
                format: int64
                type: integer
            required:
            - destination
            - renderRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: SyncStatus holds the inventory, the operation and the last
              comparison.
            properties:
              claim:
                description: claim tells the other shards what this Sync wants. It
                  is absent unless the manager is sharded.
                properties:
                  deleting:
                    description: deleting is true once the Sync has noticed its deletion.
                    type: boolean
                  namespaces:
                    description: namespaces are those that the objects are in.
                    items:
                      type: string
                    type: array
                  objects:
                    description: objects holds eight bytes of a digest of each object's
                      group, kind, namespace and name.
                    format: byte
                    type: string
                  partial:
                    description: partial is true if the Sync could not read all of
                      its manifests, and so may want more.
                    type: boolean
                  pending:
                    description: pending lists the first Applications and ApplicationSets
                      that the Sync has yet to create or update.
                    items:
                      description: PendingChild says where an Application or ApplicationSet
                        in a parent's manifests is going to deploy from and to.
                      properties:
                        destination:
                          description: ApplicationDestination is a cluster, by server
                            or by name, and a namespace in it.
                          properties:
                            name:
                              description: name is the name of the cluster, instead
                                of server. "in-cluster" is the manager's own.
                              type: string
                            namespace:
                              description: namespace is given to namespaced objects
                                that name none.
                              type: string
                            server:
                              description: server is the URL of the cluster. https://kubernetes.default.svc
                                is the manager's own.
                              type: string
                          type: object
                        name:
                          description: name is namespace/name.
                          type: string
                        project:
                          type: string
                        sources:
                          items:
                            description: PendingSource is one source of a PendingChild.
                            properties:
                              path:
                                type: string
                              recurse:
                                description: recurse is true if subfolders are read
                                  too.
                                type: boolean
                              revision:
                                type: string
                              templated:
                                description: templated is true if the options name
                                  a tool, so that the files need not spell out the
                                  objects.
                                type: boolean
                              url:
                                type: string
                            type: object
                          type: array
                      required:
                      - name
                      type: object
                    type: array
                  removed:
                    description: removed lists the workloads that the Sync has deployed
                      and no longer wants.
                    items:
                      description: RemovedWorkloads lists the workloads that one change
                        took out of a Sync's manifests.
                      properties:
                        objects:
                          description: objects has the form of the claim's.
                          format: byte
                          type: string
                        pendingIn:
                          description: pendingIn holds a digest of each of the Sync's
                            repositories while an automated prune of the workloads
                            is still to come.
                          items:
                            type: string
                          type: array
                        revisions:
                          description: revisions made the change. For a cascade, this
                            names what deleted the Sync.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  seen:
                    description: seen is the Render's manifestDigest that the claim
                      answers.
                    type: string
                  server:
                    description: server is the cluster in which the objects are wanted.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              comparedDigest:
                description: comparedDigest is the Render's manifestDigest that this
                  status answers.
                type: string
              conditions:
                description: conditions hold Ready, Reconciling and Stalled, and any
                  warnings.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deferredPrunes:
                description: deferredPrunes lists the objects whose prune waits until
                  no workload uses them.
                items:
                  description: DeferredPrune is a ConfigMap, Secret or ServiceAccount
                    that is pruned once no workload uses it.
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requested:
                      description: requested is true if a manual sync asked for the
                        prune, which then needs no automation.
                      type: boolean
                    version:
                      type: string
                    workloads:
                      description: workloads are the objects of this Sync that used
                        it and have not finished their rollouts.
                      items:
                        description: ObjectReference names an object in the destination.
                        properties:
                          group:
                            type: string
                          kind:
                            type: string
                          name:
                            type: string
                          namespace:
                            type: string
                          version:
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - kind
                  - name
                  type: object
                type: array
              deployedDigest:
                description: deployedDigest is the manifestDigest that was last deployed
                  in full.
                type: string
              health:
                description: HealthStatus is the health of one object, or the worst
                  of many.
                properties:
                  lastTransitionTime:
                    format: date-time
                    type: string
                  message:
                    type: string
                  status:
                    description: HealthStatusCode says whether an object works.
                    type: string
                type: object
              heldDeletions:
                description: heldDeletions is present while deletions wait for approval.
                properties:
                  brokenRenders:
                    description: brokenRenders names, as namespace/name, the Applications
                      and ApplicationSets to which held objects may have moved.
                    items:
                      type: string
                    type: array
                  count:
                    format: int32
                    type: integer
                  dependents:
                    additionalProperties:
                      description: HeldDependents are the objects that would be deleted
                        together with a held one.
                      properties:
                        digests:
                          description: digests holds eight bytes of a digest of the
                            name and UID of each. One that is not among them needs
                            a new approval.
                          format: byte
                          type: string
                        names:
                          description: names lists the first of them.
                          items:
                            type: string
                          type: array
                      required:
                      - digests
                      - names
                      type: object
                    description: dependents maps a held object to the volumes, custom
                      objects and others' workloads that would be deleted with it.
                    type: object
                  recreations:
                    description: recreations lists the held objects that the running
                      operation must delete in order to create them again.
                    items:
                      description: ObjectReference names an object in the destination.
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  since:
                    description: since is when the list last grew. An approval must
                      not be older.
                    format: date-time
                    type: string
                  spentApproval:
                    description: spentApproval is the approval that stood when the
                      list last grew. It releases nothing.
                    type: string
                required:
                - count
                - since
                type: object
              history:
                description: history lists whole syncs that succeeded, oldest first.
                items:
                  description: SyncHistory is one whole sync that succeeded.
                  properties:
                    deployStartedAt:
                      format: date-time
                      type: string
                    deployedAt:
                      format: date-time
                      type: string
                    id:
                      description: id counts from 0, and is what rollbackTo takes.
                      format: int64
                      type: integer
                    initiatedBy:
                      description: OperationInitiator says who asked for an operation.
                      properties:
                        automated:
                          type: boolean
                        username:
                          type: string
                      type: object
                    manifestDigest:
                      type: string
                    override:
                      description: override says what was deployed instead of what
                        the sources said, if anything was.
                      type: string
                    reason:
                      description: reason is the start of the operation's info entry
                        named "reason".
                      type: string
                    recipe:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - deployedAt
                  - id
                  - manifestDigest
                  - recipe
                  type: object
                type: array
              inventory:
                description: inventory holds every object that this Sync applied or
                  is about to.
                properties:
                  groups:
                    items:
                      description: InventoryGroup lists the objects that agree in
                        all of its other fields.
                      properties:
                        group:
                          type: string
                        hold:
                          description: hold is set on objects whose deletion was shown
                            for approval.
                          type: string
                        hook:
                          description: hook is true for hooks, which are never pruned.
                          type: boolean
                        kind:
                          type: string
                        lastSynced:
                          description: lastSynced is set on objects that left the
                            manifests. It is the start of the last sync that held
                            them.
                          format: date-time
                          type: string
                        namespace:
                          type: string
                        objects:
                          additionalProperties:
                            type: string
                          description: |-
                            objects maps each name to "UID.STATE.EDITS": the start of the object's UID, a digest of its
                            manifest and live fields when they last agreed, and digests of the hand edits that only a
                            manual sync removes. The value is empty before the first apply.
                          type: object
                        recovered:
                          description: recovered is true for objects that were found
                            by their owner mark alone.
                          type: boolean
                        removedIn:
                          description: removedIn names the revisions at which they
                            left, separated by commas.
                          type: string
                        version:
                          description: version is a hint for reading the objects,
                            and no part of their identity.
                          type: string
                      required:
                      - kind
                      - objects
                      - version
                      type: object
                    type: array
                  name:
                    description: name is the registration through which they were
                      applied.
                    type: string
                  namespace:
                    description: namespace is the destination's, as the project last
                      permitted it.
                    type: string
                  server:
                    description: server is the cluster that holds the objects.
                    type: string
                required:
                - server
                type: object
                x-kubernetes-map-type: atomic
              lastAttempt:
                description: lastAttempt is what the last whole sync aimed at, which
                  automation does not repeat.
                properties:
                  deleteHooks:
                    description: deleteHooks is true if the manifests hold PreDelete
                      or PostDelete hooks.
                    type: boolean
                  failure:
                    description: failure is why it failed, if it did.
                    type: string
                  generatedDigest:
                    description: generatedDigest covers the values that the charts
                      generated for Secrets, and what they looked up of their own
                      objects.
                    type: string
                  hookDigest:
                    type: string
                  install:
                    description: install is true if nothing was deployed before it.
                    type: boolean
                  manifestDigest:
                    type: string
                  namespaceMetadata:
                    description: namespaceMetadata is the managedNamespaceMetadata
                      that it applied.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  policyDigest:
                    type: string
                  renewsVolatile:
                    description: renewsVolatile is true if it writes the volatile
                      fields anew.
                    type: boolean
                  revisions:
                    items:
                      type: string
                    type: array
                  rotation:
                    description: rotation is the time of the request for which it
                      replaces those values, if it does.
                    type: string
                  unfinished:
                    description: unfinished is true while it runs, and stays so if
                      newer inputs supersede it.
                    type: boolean
                required:
                - manifestDigest
                type: object
                x-kubernetes-map-type: atomic
              lastHandledOperation:
                description: lastHandledOperation is the id of the last spec.operation
                  that was started.
                type: string
              lastHandledRefresh:
                description: lastHandledRefresh is the last value of the hawser.dev/refresh
                  annotation that was acted on.
                type: string
              lastHandledRotation:
                description: lastHandledRotation is the last time in the hawser.dev/rotate
                  annotation that was acted on.
                format: date-time
                type: string
              objectsBefore:
                description: objectsBefore is the number of objects when one last
                  left the manifests, which the deletion guard counts from.
                format: int32
                type: integer
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              operation:
                description: operation is the running operation, or the last one.
                properties:
                  attempt:
                    description: attempt counts the times that the operation went
                      back to its first step.
                    format: int64
                    type: integer
                  destination:
                    description: destination is where they go, whatever the spec says
                      meanwhile.
                    properties:
                      name:
                        description: name is the name of the cluster, instead of server.
                          "in-cluster" is the manager's own.
                        type: string
                      namespace:
                        description: namespace is given to namespaced objects that
                          name none.
                        type: string
                      server:
                        description: server is the URL of the cluster. https://kubernetes.default.svc
                          is the manager's own.
                        type: string
                    type: object
                  exactDigest:
                    description: exactDigest covers the volatile fields too. If a
                      rebuild changes it, the operation starts again.
                    type: string
                  failure:
                    description: failure is why the last attempt failed.
                    type: string
                  finishedAt:
                    format: date-time
                    type: string
                  hooks:
                    description: hooks are the hooks that this attempt created.
                    items:
                      description: HookRun is one run of one hook.
                      properties:
                        group:
                          type: string
                        kind:
                          type: string
                        message:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        phase:
                          description: OperationPhase is the state of an operation
                            or a hook.
                          type: string
                        syncPhase:
                          description: SyncPhase is a part of an operation. Each runs
                            its waves in order.
                          type: string
                        uid:
                          description: |-
                            UID is a type that holds unique ID values, including UUIDs.  Because we
                            don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                            intent and helps make sure that UIDs and names do not get conflated.
                          type: string
                        version:
                          type: string
                        wave:
                          format: int64
                          type: integer
                      required:
                      - kind
                      - name
                      - phase
                      - syncPhase
                      type: object
                    type: array
                  install:
                    description: install is true when nothing was deployed before,
                      which chooses between Helm's hooks.
                    type: boolean
                  kind:
                    description: OperationKind says why an operation runs.
                    type: string
                  manifestDigest:
                    description: manifestDigest covers the manifests, less their volatile
                      fields.
                    type: string
                  message:
                    type: string
                  number:
                    description: number counts the operations of this Sync from 1.
                    format: int64
                    type: integer
                  operation:
                    description: operation is what was asked for.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                  phase:
                    description: OperationPhase is the state of an operation or a
                      hook.
                    type: string
                  policyDigest:
                    description: policyDigest covers the parts of the spec that decide
                      what is written.
                    type: string
                  pruneWaves:
                    description: pruneWaves are the waves of the objects to prune,
                      which are mirrored onto each other.
                    items:
                      format: int64
                      type: integer
                    type: array
                  recipe:
                    description: recipe rebuilds the manifests that the operation
                      deploys.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  results:
                    description: results say what became of the other objects. A long
                      list is cut, problems first.
                    items:
                      description: ResourceResult says what an operation did to one
                        object.
                      properties:
                        group:
                          type: string
                        hookPhase:
                          description: OperationPhase is the state of an operation
                            or a hook.
                          type: string
                        hookType:
                          description: 'hookType is set on a hook: the phase that
                            it ran in.'
                          type: string
                        images:
                          items:
                            type: string
                          type: array
                        kind:
                          type: string
                        message:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        status:
                          description: ResultCode says what an operation did to an
                            object.
                          type: string
                        syncPhase:
                          description: SyncPhase is a part of an operation. Each runs
                            its waves in order.
                          type: string
                        version:
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    type: array
                  retryAt:
                    description: retryAt is when the next attempt starts.
                    format: date-time
                    type: string
                  retryCount:
                    format: int64
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                  step:
                    description: step is the first step that is not finished.
                    properties:
                      applied:
                        description: applied is true once the wave's objects are written,
                          and only waiting is left.
                        type: boolean
                      phase:
                        description: SyncPhase is a part of an operation. Each runs
                          its waves in order.
                        type: string
                      wave:
                        format: int64
                        type: integer
                    required:
                    - phase
                    - wave
                    type: object
                required:
                - kind
                - number
                - operation
                - phase
                - startedAt
                type: object
                x-kubernetes-map-type: atomic
              orphans:
                description: orphans lists the first objects in the destination namespace
                  that no Sync owns, if the project asks for that.
                items:
                  description: ObjectReference names an object in the destination.
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    version:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              repairs:
                description: repairs lists objects that self-heal repaired lately.
                items:
                  description: Repair counts the repairs in a row of one object.
                  properties:
                    cause:
                      description: cause names the other writer and its fields.
                      type: string
                    count:
                      format: int32
                      type: integer
                    group:
                      type: string
                    kind:
                      type: string
                    lastAt:
                      format: date-time
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    version:
                      type: string
                  required:
                  - count
                  - kind
                  - lastAt
                  - name
                  type: object
                type: array
              resourceCount:
                description: resourceCount is the length of resources before it was
                  cut.
                format: int32
                type: integer
              resources:
                description: resources lists the objects. A long list is cut, problems
                  first.
                items:
                  description: ResourceStatus is the state of one object.
                  properties:
                    group:
                      type: string
                    health:
                      description: HealthStatus is the health of one object, or the
                        worst of many.
                      properties:
                        lastTransitionTime:
                          format: date-time
                          type: string
                        message:
                          type: string
                        status:
                          description: HealthStatusCode says whether an object works.
                          type: string
                      type: object
                    hook:
                      type: boolean
                    kind:
                      type: string
                    message:
                      description: message says which fields differ, or why the object
                        is not applied or pruned.
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    requiresDeletionConfirmation:
                      type: boolean
                    requiresPruning:
                      type: boolean
                    status:
                      description: SyncStatusCode says whether the cluster equals
                        the manifests.
                      type: string
                    syncWave:
                      format: int64
                      type: integer
                    version:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              rollback:
                description: rollback is present while another recipe stands in for
                  the Render's.
                properties:
                  from:
                    description: from is the Render's manifestDigest that was left.
                      The rollback ends when that changes.
                    type: string
                  note:
                    description: note says which inputs from the cluster have changed
                      since the recipe first ran.
                    type: string
                  recipe:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - from
                - recipe
                type: object
                x-kubernetes-map-type: atomic
              spentLeaveChoice:
                description: spentLeaveChoice is a value of hawser.dev/leave-cluster
                  that stood while nothing was asked. It decides nothing.
                type: string
              summary:
                description: ApplicationSummary gathers facts from the deployed objects.
                properties:
                  externalURLs:
                    items:
                      type: string
                    type: array
                  images:
                    items:
                      type: string
                    type: array
                  isAppOfApps:
                    type: boolean
                type: object
              sync:
                description: sync is Synced, OutOfSync or Unknown.
                type: string
              usedSecrets:
                description: usedSecrets is true once a render has read an encrypted
                  file or a Secret, whose values live objects may still hold.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
