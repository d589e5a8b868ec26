{{- $name := include "camera-server.name" . }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- $resources := deepCopy .Values.resources }}
{{- if .Values.gpus }}
{{- $_ := mergeOverwrite $resources (dict "limits" (dict .Values.gpuResource .Values.gpus)) }}
{{- end }}
{{- $env := list }}
{{- $ownBackend := false }}
{{- range $key, $value := .Values.env }}
{{- $variable := ternary $value (dict "name" $key "value" (toString $value)) (kindIs "map" $value) }}
{{- $env = append $env (merge (deepCopy $variable) (dict "name" $key)) }}
{{- $ownBackend = or $ownBackend (eq (last $env).name "GST_CUDAIMAGE_BACKEND") }}
{{- end }}
# Neither the cameras nor the number of replicas appear in the pod's template, so changing them restarts no pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "camera-server.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-pods
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "camera-server.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "camera-server.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "camera-server.selector" . | nindent 14 }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: camera-server
          image: "{{ required "Set image.repository to where you have pushed the image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: ["--config=/config/cameras.conf", "--watch", "--replica=$(REPLICA)"]
          env:
            - name: REPLICA
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            {{- if not $ownBackend }}
            # A pod whose GPU does not work fails its probes, instead of falling back to the CPU.
            - name: GST_CUDAIMAGE_BACKEND
              value: {{ ternary "cpu" "cuda" (empty .Values.gpus) }}
            {{- end }}
            {{- range $env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: web
              containerPort: 8080
            {{- with get .Values.server "rtsp-port" }}
            - name: rtsp
              containerPort: {{ int . }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: cache, mountPath: /tmp}
      volumes:
        # One volume, whose files all change at once.
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ $name }}}
              {{- range compact (list .Values.existingSecret .Values.tlsSecret) }}
              - secret: {name: {{ quote . }}}
              {{- end }}
        - name: cache
          emptyDir: {}
