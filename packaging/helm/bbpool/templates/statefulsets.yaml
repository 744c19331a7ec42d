{{- /* A StatefulSet never starts a pod before the one that it replaces has ended, as a Deployment may. */}}
{{- range $host := include "bbpool.hosts" . | fromJsonArray }}
{{- $name := printf "%s-%s" (include "bbpool.name" $) .name }}
{{- $both := dict "root" $ "host" . }}
{{- $selector := set (include "bbpool.selector" $ | fromYaml) "bbpool/host" .name }}
{{- /* The second pod would start at once, and take the Leases while the first still sends without any. */}}
{{- if $.Values.standby.enabled }}
  {{- $running := lookup "apps/v1" "StatefulSet" $.Release.Namespace $name }}
  {{- if not (dig "spec" "template" "spec" "automountServiceAccountToken" true $running) }}
    {{- fail (printf "standby.enabled: %s runs without Leases, so two pods would send to one radio; first run 'kubectl -n %s delete statefulset %s --cascade=foreground'" $name $.Release.Namespace $name) }}
  {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" $ | nindent 4 }}
spec:
  serviceName: {{ include "bbpool.name" $ }}
  replicas: {{ ternary 2 1 $.Values.standby.enabled }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $selector | nindent 8 }}
      annotations:
        {{- /* The daemon reloads all else, so only these keys replace the pod. */}}
        bbpool/restart-keys: {{ pick (include "bbpool.config" $both | fromYaml) "realtime" "standby" "packets" | toJson | sha256sum | quote }}
        {{- if .networks }}
        {{- $networks := list }}
        {{- range .networks }}{{ $networks = append $networks (omit . "resource") }}{{ end }}
        k8s.v1.cni.cncf.io/networks: {{ toJson $networks | quote }}
        {{- end }}
        {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "bbpool.name" $ }}
      automountServiceAccountToken: {{ $.Values.standby.enabled }}
      enableServiceLinks: false
      {{- with $.Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $.Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- with .nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" $selector) }}
      {{- $usual := dict "podAntiAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $apart)) }}
      {{- with merge (deepCopy .affinity) (ternary $usual dict $.Values.standby.enabled) }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {{- toYaml $.Values.seccompProfile | nindent 10 }}
      containers:
        - name: bbpoold
          image: {{ printf "%s:%v" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [bbpoold, -c, /etc/bbpool/bbpool.yaml, --watch]
          ports:
            - {name: metrics, containerPort: {{ $.Values.metricsPort }}}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            failureThreshold: {{ div $.Values.startupSeconds 2 }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 2
          resources:
            requests: {{- include "bbpool.resources" . | nindent 14 }}
            limits: {{- include "bbpool.resources" . | nindent 14 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              {{- with include "bbpool.capabilities" $both | fromJsonArray }}
              add: {{ toJson . }}
              {{- end }}
          volumeMounts:
            {{- /* The whole folder, since a file that is mounted by subPath is never updated. */}}
            - {name: config, mountPath: /etc/bbpool, readOnly: true}
            - {name: run, mountPath: /run/bbpool}
            - {name: state, mountPath: /var/lib/bbpool}
            - {name: tmp, mountPath: /tmp}
            {{- with $.Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: run, emptyDir: {medium: Memory}}
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with $.Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- if $.Values.standby.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
