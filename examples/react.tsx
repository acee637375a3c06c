// React Three Fiber: <RayTracedLight /> takes over the drawing of a Canvas. Click the ball.
import { Canvas, useFrame, useThree } from '@react-three/fiber';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { RTGI } from 'three-rtgi';
import { PCFShadowMap, WebGPURenderer } from 'three/webgpu';

function RayTracedLight(): null {
  const gl = useThree((state) => state.gl) as unknown as WebGPURenderer;
  const scene = useThree((state) => state.scene);
  const camera = useThree((state) => state.camera);
  const gi = useRef<RTGI>(null);
  useEffect(() => {
    const made = (gi.current = new RTGI(gl, scene, camera));
    return () => {
      gi.current = null;
      made.dispose();
    };
  }, [gl, scene, camera]);
  // A priority over 0 turns off Fiber's own render.
  useFrame(() => gi.current?.render(), 1);
  return null;
}

function App(): ReactNode {
  const [isRed, setRed] = useState(true);
  return (
    <Canvas
      gl={({ canvas }) => new WebGPURenderer({ canvas: canvas as HTMLCanvasElement }).init()}
      // React Three Fiber's default type of shadow map is gone from three, which would warn of it.
      shadows={{ enabled: false, type: PCFShadowMap }}
      camera={{ position: [0, 2.5, 5], fov: 45 }}
    >
      <RayTracedLight />
      <directionalLight position={[-1, 1, 0.3]} intensity={3} />
      <hemisphereLight args={['#88aaff', 'black', 0.4]} />
      <mesh position-y={-1.05}>
        <boxGeometry args={[20, 0.1, 20]} />
        <meshStandardMaterial color="#dddddd" />
      </mesh>
      <mesh onClick={() => setRed(!isRed)}>
        <sphereGeometry />
        <meshStandardMaterial color={isRed ? '#ff3010' : '#10d040'} />
      </mesh>
    </Canvas>
  );
}

const root = document.body.appendChild(document.createElement('div'));
root.style.height = '100%';
createRoot(root).render(<App />);
